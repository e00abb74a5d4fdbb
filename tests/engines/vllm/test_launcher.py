"""Launching and supervising vLLM, with a fake `vllm` executable."""

import json
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.helpers.commands import (
    ROOT,
    connect_to_served_run,
    read_json,
    read_jsonl,
    run_python,
    write_jsonl,
)
from tests.helpers.sample_tools import GARDEN_TOOLS
from tests.helpers.scripted_server import TIMEOUT_SECONDS, create_untrained_run
from tooltune.engines.vllm.gpus import Gpu
from tooltune.engines.vllm.launcher import VllmLauncher
from tooltune.errors import StageError
from tooltune.formats.messages import parse_openai_messages

MESSAGES = [{"role": "user", "content": "Water the roses."}]
REQUEST = {"model": "tuned", "messages": MESSAGES, "tools": GARDEN_TOOLS}
WATER_CALL = '[water_plants(bed="roses")]'
GIB = 2**30
GEMMA_4B = {
    "model_type": "gemma3",
    "text_config": {"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34},
}
QWEN_500M = {"model_type": "qwen2", "num_attention_heads": 14}
QWEN_500M |= {"hidden_size": 896, "intermediate_size": 4864, "num_hidden_layers": 24}


def make_gpu(gibibytes, used_gibibytes=0, capability=8.6):
    return Gpu(gibibytes * GIB, (gibibytes - used_gibibytes) * GIB, capability)


def make_launcher(config=GEMMA_4B, gpus=(), dtype="auto", rank=16):
    return VllmLauncher("base", None, dtype, Path("adapter"), rank, config, 262_145, gpus)


def evaluate_with_vllm(run, environment):
    case = {
        "messages": MESSAGES,
        "expected": [{"name": "water_plants", "arguments": {"bed": ["roses"]}}],
    }
    cases = write_jsonl(run.directory.path / "cases.jsonl", [case])
    command = ["-m", "tooltune", "eval", run.directory.path, "--cases", cases, "--quick"]
    return run_python(*command, env=environment | {"REPLY": WATER_CALL})


@contextmanager
def start_server_with_vllm(run, environment):
    command = [sys.executable, "-m", "tooltune", "serve", str(run.directory.path), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=environment | {"REPLY": ""}, **pipes) as server:
        try:
            assert "http://127.0.0.1:" in server.stdout.readline()
            yield server, psutil.Process(read_jsonl(Path(environment["LOG"]))[0]["pid"])
        finally:
            server.terminate()


def test_serve_selects_vllm_sends_trained_prompt_and_stops_it(run, gpu_environment):
    with connect_to_served_run(
        run.directory.path, env=gpu_environment | {"REPLY": WATER_CALL}
    ) as client:
        [call] = client.chat.completions.create(**REQUEST).choices[0].message.tool_calls
    launch, *_, request = read_jsonl(Path(gpu_environment["LOG"]))

    assert json.loads(call.function.arguments) == {"bed": "roses"}
    assert request["prompt"] == run.renderer.prompt(parse_openai_messages(MESSAGES), run.tools)
    assert request["model"] == "tuned"
    assert "water_plants" in request["structured_outputs"]["grammar"]
    assert f"tuned={run.directory.adapter}" in launch["arguments"]
    assert not psutil.pid_exists(launch["pid"])


def test_vllm_starts_with_memory_in_use_and_oversized_tokenizer(
    tmp_path, tiny_model, gpu_environment
):
    run = create_untrained_run(
        tmp_path / "run", tiny_model("gemma3-1b"), GARDEN_TOOLS, format="pythonic"
    )
    original_files = {path: path.read_bytes() for path in run.directory.adapter.iterdir()}
    # The driver lists 6.5 of 8 GiB as free, and vLLM's own initialization takes 0.5 GiB.
    with connect_to_served_run(
        run.directory.path, env=gpu_environment | {"REPLY": WATER_CALL, "FREE_RATIO": "0.75"}
    ) as client:
        assert client.chat.completions.create(**REQUEST).choices[0].message.tool_calls
    assert {path: path.read_bytes() for path in run.directory.adapter.iterdir()} == original_files


def test_vllm_listens_only_on_private_unix_socket(run, gpu_environment):
    with start_server_with_vllm(run, gpu_environment) as (_, vllm):
        assert not vllm.net_connections("inet")
        [directory] = {
            Path(connection.laddr).parent
            for connection in vllm.net_connections("unix")
            if connection.laddr
        }
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    assert not directory.exists()


def test_evaluation_rejects_adapter_that_has_no_effect(run, gpu_environment):
    result = evaluate_with_vllm(run, gpu_environment | {"ADAPTER_GAIN": "0"})
    assert result.returncode == 1 and "adapter has no effect" in result.stderr
    assert not (run.directory.evaluation / "summary.json").exists()


@pytest.mark.parametrize("load_in_4bit", [False, True])
def test_qlora_evaluation_reports_unquantized_base(
    load_in_4bit, tmp_path, tiny_model, gpu_environment
):
    model = tiny_model("gemma3")
    run = create_untrained_run(
        tmp_path / "run", model, GARDEN_TOOLS, format="pythonic", load_in_4bit=load_in_4bit
    )
    result = evaluate_with_vllm(run, gpu_environment)
    assert result.returncode == 0, result.stderr
    summary = read_json(run.directory.evaluation / "summary.json")
    assert (summary["engine"], summary.get("unquantized_base", False)) == ("vllm", load_in_4bit)
    for text in (result.stdout, (run.directory.evaluation / "report.html").read_text("utf-8")):
        assert ("unquantized base" in text) == load_in_4bit


@pytest.mark.parametrize(("visible", "engine"), [("0", "vllm"), ("1", "embedded")])
def test_embedded_engine_is_selected_where_vllm_would_fail(
    run, gpu_environment, monkeypatch, capsys, visible, engine
):
    monkeypatch.setenv("PATH", gpu_environment["PATH"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert run.select_engine() == engine
    assert ("needs bf16" in capsys.readouterr().err) == (engine == "embedded")


@pytest.mark.parametrize(
    ("launcher", "expected_message"),
    [
        (make_launcher(gpus=[make_gpu(24, used_gibibytes=2)]), None),
        (make_launcher(gpus=[make_gpu(24, used_gibibytes=16)]), "too little GPU memory"),
        (make_launcher(gpus=[make_gpu(8)]), "too little GPU memory"),
        (make_launcher(gpus=[make_gpu(24)], dtype="float32"), "float32"),
        (make_launcher(gpus=[make_gpu(24)], rank=1024), "rank"),
        (make_launcher(gpus=[make_gpu(16, capability=7.5)]), "bf16"),
        (make_launcher(QWEN_500M, [make_gpu(16, capability=7.5)]), None),
    ],
)
def test_unsupported_reason_names_the_limit(launcher, expected_message):
    reason = launcher.get_unsupported_reason()
    assert expected_message in reason if expected_message else reason is None


@pytest.mark.parametrize(("rank", "expected_max_rank"), [(4, "8"), (16, "16"), (48, "64")])
def test_max_lora_rank_is_rounded_up_to_supported_value(rank, expected_max_rank):
    arguments = make_launcher(rank=rank).build_arguments(Path("adapter"))
    assert arguments[arguments.index("--max-lora-rank") + 1] == expected_max_rank


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [
        ({}, "vLLM exited with status 3"),
        ({"REPLY": WATER_CALL, "ADAPTER_GAIN": "0"}, "adapter has no effect"),
    ],
)
def test_startup_failure_is_reported_without_importing_torch(
    run, gpu_environment, variables, expected_message
):
    command = ["-X", "importtime", "-m", "tooltune", "serve", run.directory.path, "--port", 0]
    result = run_python(*command, env=gpu_environment | variables)
    assert (result.returncode, result.stdout) == (1, "")
    assert expected_message in result.stderr
    assert " openai\n" in result.stderr
    assert " torch\n" not in result.stderr
    assert not psutil.pid_exists(read_jsonl(Path(gpu_environment["LOG"]))[0]["pid"])


def test_server_exits_with_error_when_vllm_dies(run, gpu_environment):
    with start_server_with_vllm(run, gpu_environment) as (server, vllm):
        vllm.kill()
        _, stderr = server.communicate(timeout=TIMEOUT_SECONDS)
    assert server.returncode == 1
    assert "vLLM exited with status -9" in stderr
    assert f"including user messages, to {run.directory.failures_file}" in stderr


def test_vllm_is_not_orphaned_when_server_is_killed(run, gpu_environment):
    with start_server_with_vllm(run, gpu_environment) as (server, _):
        server.kill()
        # vLLM inherits the stderr pipe, which therefore closes only when vLLM has exited too.
        server.communicate(timeout=TIMEOUT_SECONDS)


def test_startup_timeout_stops_vllm(run, gpu_environment, tmp_path, monkeypatch):
    (tmp_path / "vllm").write_text("#!/bin/sh\nexec sleep 600\n", encoding="utf-8")
    monkeypatch.setenv("PATH", gpu_environment["PATH"])
    monkeypatch.setenv("TOOLTUNE_STARTUP_TIMEOUT", "0.3")
    children = set(psutil.Process().children())
    with (
        pytest.raises(StageError, match=r"vLLM was not ready within 0\.3 s.*--engine embedded"),
        run.create_vllm_launcher().run_server(run.renderer.stop_ids),
    ):
        pass
    assert set(psutil.Process().children()) <= children
