"""`tooltune export` end to end: the files that it writes, and atomic replacement."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from huggingface_hub.utils import filter_repo_objects

from tests.helpers.commands import read_json, write_json
from tests.helpers.export_runs import (
    EXCHANGE,
    create_random_run,
    needs_llama_cpp,
    needs_ollama,
    overfit_run,
    run_export,
)
from tests.helpers.sample_tools import STRING, make_tool
from tooltune.engines.openai_client import RequestError
from tooltune.export import exporter, targets
from tooltune.formats.messages import Message
from tooltune.tools.tool import Call


@pytest.mark.parametrize(
    ("export_format", "backend_name"),
    [
        ("merged", "transformers"),
        pytest.param("gguf", "llama-server", marks=needs_llama_cpp),
        pytest.param("ollama", "ollama", marks=needs_ollama),
    ],
)
def test_export_passes_parity_check_and_contains_no_user_data(
    export_format, backend_name, overfitted_run, tmp_path, capsys
):
    out = tmp_path / "a directory"
    assert run_export(overfitted_run, export_format, out, sample_count=20) == 0
    summary = (
        f"{backend_name} agreed with the adapter on 3 of 3 sample requests, of which 2 have calls. "
        "The prompt had as many tokens as in training on 3 of 3."
    )
    model_card = (out / "README.md").read_text(encoding="utf-8")
    assert summary in capsys.readouterr().out and summary in model_card
    assert "licence and terms of use apply" in model_card and (out / "LICENSE").exists()
    assert list(tmp_path.iterdir()) == [out]
    for path in out.iterdir():
        assert not re.search(f"Zebulon|{tmp_path.parent}".encode(), path.read_bytes()), path


@needs_llama_cpp
def test_unordered_arguments_fail_parity_check_in_llama_cpp(tiny_model, tmp_path, capsys):
    unordered = Call("water_plants", {"minutes": 7, "bed": "herbs"})
    conversations = [[Message("user", "7 for the herbs"), Message("assistant", None, (unordered,))]]
    base = shutil.copytree(tiny_model("smollm2"), tmp_path / "base")
    run = create_random_run(
        tmp_path / "run", base, conversations=conversations, tool_listing="names"
    )
    overfit_run(run, conversations)
    run.directory.get_split_file("test").rename(run.directory.get_split_file("train"))
    assert run_export(run, "gguf", tmp_path / "out", sample_count=1) == 1
    assert "order that llama.cpp's grammar forbids" in capsys.readouterr().err


@needs_llama_cpp
def test_request_order_export_runs_without_schemas_and_rejects_them(tiny_model, tmp_path):
    unordered = Call("water_plants", {"minutes": 7, "bed": "herbs"})
    conversations = [[Message("user", "7 for the herbs"), Message("assistant", None, (unordered,))]]
    base, out = shutil.copytree(tiny_model("smollm2"), tmp_path / "base"), tmp_path / "out"
    options = {"tool_listing": "names", "argument_order": "request"}
    run = create_random_run(tmp_path / "run", base, conversations=conversations, **options)
    overfit_run(run, conversations)
    assert run_export(run, "gguf", out, sample_count=1) == 0
    body = {"model": "any", "messages": [conversations[0][0].to_openai()], "max_tokens": 99}
    with targets.GgufTarget(run).run_server(out) as client:
        tools = json.loads((out / "tools.json").read_text())
        [choice] = client.post_json("/chat/completions", body | {"tools": tools})["choices"]
        [call] = choice["message"]["tool_calls"]
        assert json.loads(call["function"]["arguments"]) == unordered.arguments
        with pytest.raises(RequestError, match="argument_order schema"):
            tools = [tool.to_openai() for tool in run.tools]
            client.post_json("/chat/completions", body | {"tools": tools})


def test_failed_parity_check_keeps_previous_export(overfitted_run, tmp_path, monkeypatch, capsys):
    out = tmp_path / "out"
    assert run_export(overfitted_run, "merged", out) == 0
    before = {path: path.read_bytes() for path in out.iterdir()}
    merge = targets.merge_adapter

    def merge_and_corrupt(*arguments):
        model = merge(*arguments)
        model.lm_head.weight.data.zero_()[overfitted_run.renderer.stop_ids[0]] = 1
        return model

    monkeypatch.setattr(targets, "merge_adapter", merge_and_corrupt)
    assert run_export(overfitted_run, "merged", out, sample_count=3) == 1
    assert "differs from the adapter" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert list(tmp_path.iterdir()) == [out]


def test_server_startup_error_quotes_log(overfitted_run, tmp_path, monkeypatch, capsys):
    executable = tmp_path / "llama-server"
    executable.write_text("#!/bin/sh\necho 'error: too old' >&2\necho bye\n", encoding="utf-8")
    executable.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert run_export(overfitted_run, "gguf", tmp_path / "out", sample_count=1) == 1
    assert (
        "llama-server exited with status 0 before it was ready: error: too old"
        in capsys.readouterr().err
    )
    assert list(tmp_path.iterdir()) == [executable]


def test_modelfile_context_fits_tools_and_conversation(tiny_model, tmp_path):
    base = shutil.copytree(tiny_model("qwen2.5"), tmp_path / "base")
    config = read_json(base / "config.json") | {"max_position_embeddings": 32768}
    write_json(base / "config.json", config)
    tools = [make_tool(f"tool_{index}", "Does a thing. " * 9, a=STRING) for index in range(40)]
    run = create_random_run(tmp_path / "run", base, tools)
    assert run_export(run, "ollama", tmp_path / "out") == 0
    modelfile = (tmp_path / "out" / "Modelfile").read_text(encoding="utf-8")
    prompt_length = len(run.renderer.prompt(EXCHANGE[:1], run.tools))
    assert (
        4096
        < prompt_length
        < int(re.search(r"num_ctx (\d+)", modelfile)[1]) - 4000
        < prompt_length + 2000
    )
    assert ".Tools" in modelfile and ".ToolCalls" in modelfile


@pytest.mark.parametrize(
    ("config_update", "expected_message"),
    [
        ({"quantization_config": {"quant_method": "awq"}}, "unquantized 16-bit model"),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "'dynamic'"),
        ({"vocab_size": 10**13}, "GB of memory"),
    ],
)
def test_unsupported_base_model_is_rejected(
    config_update, expected_message, tiny_model, tmp_path, capsys
):
    base = shutil.copytree(tiny_model("smollm2"), tmp_path / "base")
    run = create_random_run(tmp_path / "run", base)
    write_json(base / "config.json", read_json(base / "config.json") | config_update)
    assert run_export(run, "gguf", tmp_path / "out") == 2
    assert expected_message in capsys.readouterr().err


@pytest.mark.parametrize("offline", [False, True])
def test_license_and_processor_files_are_downloaded_for_export(
    overfitted_run, tmp_path, monkeypatch, capsys, offline
):
    hub_repository = shutil.copytree(
        overfitted_run.recipe.model_name_or_path, tmp_path / "published"
    )
    write_json(hub_repository / "preprocessor_config.json", {})
    unused_in_training = {"LICENSE", "preprocessor_config.json"}
    (cache := tmp_path / "cache").mkdir()

    def download(name, allow_patterns, **_):
        files = [path.name for path in hub_repository.iterdir()]
        for file in filter_repo_objects(files, allow_patterns=allow_patterns):
            if offline and file in unused_in_training:
                raise OSError("the cached snapshot is incomplete")
            shutil.copy(hub_repository / file, cache)
        return cache

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    recipe = overfitted_run.recipe.model_copy(
        update={"model_name_or_path": f"someone/base-{offline}"}
    )
    exporter.export_run(
        replace(overfitted_run, recipe=recipe), "merged", out := tmp_path / "out", cases=[]
    )

    written = {path.name for path in out.iterdir()}
    assert written & unused_in_training == (set() if offline else unused_in_training)
    assert ("may lack the base model's LICEN" in capsys.readouterr().err) == offline
