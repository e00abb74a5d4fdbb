"""All stages end to end on tiny models, and the guarantees of a run directory."""

import shutil

import pytest
import torch
from datasets import load_dataset
from peft import AutoPeftModelForCausalLM
from safetensors.torch import load_file
from transformers import AutoTokenizer

from tests.helpers.commands import (
    connect_to_served_run,
    read_json,
    read_jsonl,
    run_cli,
    run_python,
    write_json,
    write_jsonl,
)
from tests.helpers.sample_tools import GARDEN_TOOLS
from tooltune.engines.chat_types import ChatInput
from tooltune.engines.engine import Sampling
from tooltune.formats.messages import Message
from tooltune.runs.trained import TrainedRun
from tooltune.storage.yaml_io import read_yaml


def load_adapter_weights(run):
    return load_file(run / "adapter" / "adapter_model.safetensors")


@pytest.fixture
def copied_run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "moved 폴더")


def test_run_writes_documented_files(tiny_run, tmp_path):
    data = {
        split: str(tiny_run / "data" / f"{split}.jsonl")
        for split in ("train", "validation", "test")
    }
    loaded = load_dataset("json", data_files=data, cache_dir=str(tmp_path))
    assert len(loaded["train"]) == 96
    assert set(loaded["train"].column_names) >= {"messages", "kind", "toolset"}
    assert set(loaded["train"]["toolset"]) == set(read_json(tiny_run / "data" / "toolsets.json"))
    assert read_yaml(tiny_run / "recipe.yaml")["format_version"] == 1
    assert read_yaml(tiny_run / "phrasebook.yaml")["tools"].keys() == {
        "water_plants",
        "get_frost_warning",
    }
    steps = read_json(tiny_run / "adapter" / "trainer_state.json")["global_step"]
    assert (tiny_run / "checkpoints" / f"checkpoint-{steps}").is_dir()

    summary = read_json(tiny_run / "eval" / "summary.json")
    predictions = read_jsonl(tiny_run / "eval" / "predictions.jsonl")
    assert summary["origin"] == "generated"
    assert len(predictions) == len(loaded["test"])
    for model in ("base", "tuned"):
        correct_count = sum(prediction[model]["exact"] for prediction in predictions)
        assert summary[model]["exact"] == correct_count / len(predictions)
    assert any(line["base"]["text"] != line["tuned"]["text"] for line in predictions)
    assert "not tested on real requests" in (tiny_run / "eval" / "report.html").read_text("utf-8")


def test_gemma_tokenizer_does_not_exceed_embedding_size(tiny_model, garden_file, tmp_path):
    """An attached vLLM server loads this tokenizer unmodified."""
    options = ["--tools", garden_file, "--model", tiny_model("gemma3-1b"), "--rows", 8]
    assert run_cli("train", "gemma3-1b", *options, "--base_replies", 0, "--out", tmp_path) == 0
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "adapter")
    assert (len(tokenizer), tokenizer.eos_token_id) == (262_144, 106)


@pytest.mark.gpu
@pytest.mark.parametrize("family", ["gemma3-1b", "gemma3-4b", "smollm2"])
def test_all_stages_run_on_gpu(family, tiny_model, garden_file, tmp_path, capsys):
    """Base replies, training, mining, evaluation and serving, in the GPU's native precision."""
    run = tmp_path / "run"
    options = ["--tools", garden_file, "--model", tiny_model(family), "--rows", 192]
    options += ["--rounds", 1, "--mining_pool", 16, "--mining_rows", 16, "--engine", "embedded"]
    assert run_cli("run", "gemma3-1b", *options, "--learning_rate", 0.01, "--out", run) == 0
    assert "(cuda, " in capsys.readouterr().err
    assert read_json(run / "eval" / "summary.json")["full"]
    with connect_to_served_run(run, "--engine", "embedded") as client:
        completion = client.chat.completions.create(
            model="tuned",
            messages=[{"role": "user", "content": "Water the roses"}],
            tools=GARDEN_TOOLS[:1],
            tool_choice="required",
            parallel_tool_calls=False,
        )
    assert [call.function.name for call in completion.choices[0].message.tool_calls] == [
        "water_plants"
    ]


@pytest.mark.parametrize(
    ("family", "format"),
    [("gemma3", "hermes"), ("qwen2.5", "hermes"), ("llama3.1", "llama3"), ("smollm2", "json")],
)
def test_each_family_trains_and_generates_valid_call(family, format, tiny_model, tmp_path):
    tools, run = write_json(tmp_path / "tools.json", GARDEN_TOOLS[:1]), tmp_path / "run"
    options = ["--tools", tools, "--model", tiny_model(family), "--format", format, "--rows", 16]
    assert run_cli("run", *options, "--full_eval", "false", "--out", run) == 0

    trained = TrainedRun.open(run)
    chat = trained.create_chat_model(trained.embedded_engine())
    request = ChatInput(
        [Message("user", "Go")], trained.tools, Sampling(200), "required", parallel=False
    )
    [(_, output)] = chat.generate_replies([chat.prepare_request(request)], tuned=True)
    assert ([call.name for call in output.reply.calls], output.cut_off) == (["water_plants"], False)


def test_adapter_loads_in_stock_peft(tiny_run):
    assert all("_proj.lora_" in name for name in load_adapter_weights(tiny_run))
    model = AutoPeftModelForCausalLM.from_pretrained(tiny_run / "adapter")
    ids = torch.tensor([[2, 400, 500]])
    with model.disable_adapter():
        base = model(ids).logits
    assert not torch.allclose(model(ids).logits, base)
    assert read_json(tiny_run / "adapter" / "tokenizer_config.json")["eos_token"] == "<end_of_turn>"


def test_accelerate_launch_reproduces_adapter_in_moved_directory(tiny_run, copied_run):
    for directory in ("adapter", "checkpoints"):
        shutil.rmtree(copied_run / directory)
    launch = ["-m", "accelerate.commands.launch", "--num_processes", 1, "train/sft.py"]
    process = run_python(*launch, "--config", copied_run / "recipe.yaml", "--logging_steps", 1)

    assert process.returncode == 0, process.stderr
    assert "Training:" in process.stderr
    torch.testing.assert_close(load_adapter_weights(copied_run), load_adapter_weights(tiny_run))


def test_training_resumes_from_last_complete_checkpoint(copied_run, capsys):
    train = ["train", copied_run / "recipe.yaml", "--max_steps", 4, "--save_steps", 2]
    assert run_cli(*train, "--overwrite") == 0
    expected_weights = {
        name: weight.clone() for name, weight in load_adapter_weights(copied_run).items()
    }
    shutil.rmtree(copied_run / "adapter")
    (copied_run / "checkpoints" / "checkpoint-4" / "trainer_state.json").unlink()

    assert run_cli(*train) == 0
    assert "checkpoint-2" in capsys.readouterr().err
    torch.testing.assert_close(load_adapter_weights(copied_run), expected_weights)


def test_up_to_date_stages_are_skipped(copied_run, capsys):
    assert run_cli("run", copied_run / "recipe.yaml") == 0
    stderr = capsys.readouterr().err
    assert "Keeping the conversations" in stderr
    assert "Keeping the adapter" in stderr
    assert "Keeping the scores" in stderr


def test_results_on_user_cases_are_kept_until_cases_change(copied_run, tmp_path):
    def write_cases(name, *requests):
        lines = [
            {"messages": [{"role": "user", "content": text}], "expected": []} for text in requests
        ]
        return write_jsonl(tmp_path / name, lines)

    assert run_cli("eval", copied_run, "--cases", write_cases("one.jsonl", "hi")) == 0
    assert run_cli("run", copied_run / "recipe.yaml") == 0
    assert read_json(copied_run / "eval" / "summary.json")["cases"] == 1
    assert (
        run_cli("run", copied_run / "recipe.yaml", "--cases", write_cases("two.jsonl", "a", "b"))
        == 0
    )
    assert read_json(copied_run / "eval" / "summary.json")["cases"] == 2


def test_case_exceeding_context_is_rejected_before_training(copied_run, tmp_path, capsys):
    case = {"id": "long", "messages": [{"role": "user", "content": "a " * 99_999}], "expected": []}
    options = ["--cases", write_jsonl(tmp_path / "cases.jsonl", [case]), "--out", tmp_path / "new"]
    assert run_cli("run", copied_run / "recipe.yaml", *options) == 2
    assert "cases.jsonl: case 'long'" in capsys.readouterr().err
    assert not (tmp_path / "new" / "checkpoints").exists()


@pytest.mark.parametrize("change", [("--seed", 7), ("--learning_rate", 0.5), ("--rows", 40)])
def test_changed_settings_require_overwrite(change, copied_run, capsys):
    def read_files():
        return {path: path.read_bytes() for path in copied_run.rglob("*") if path.is_file()}

    shutil.copytree(copied_run / "eval", copied_run / "bfcl")
    before = read_files()
    assert run_cli("train", copied_run / "recipe.yaml", *change) == 2
    assert change[0].strip("-") in capsys.readouterr().err
    assert read_files() == before

    assert run_cli("train", copied_run / "recipe.yaml", *change, "--overwrite") == 0
    adapter = copied_run / "adapter" / "adapter_model.safetensors"
    assert adapter.read_bytes() != before[adapter]
    assert not list(copied_run.glob("*/summary.json"))


def test_row_exceeding_max_length_is_rejected_not_truncated(copied_run, tmp_path, capsys):
    options = ["--max_length", 50, "--out", tmp_path / "short"]
    assert run_cli("train", copied_run / "recipe.yaml", *options) == 2
    assert "train.jsonl: line 1: the row has" in capsys.readouterr().err
    assert not (tmp_path / "short" / "adapter").exists()


def test_non_finite_loss_fails_run(copied_run, tmp_path, capsys):
    options = ["--learning_rate", 1e30, "--warmup_steps", 0, "--out", tmp_path / "diverged"]
    assert run_cli("train", copied_run / "recipe.yaml", *options) == 1
    assert "lower learning_rate" in capsys.readouterr().err
    assert not (tmp_path / "diverged" / "adapter").exists()


def test_system_prompt_is_rendered_literally(copied_run, tmp_path):
    text = 'Say "hi" {{ 1 + 1 }} \\n <end_of_turn>\n안녕 {% generation %}'
    (tmp_path / "system.txt").write_text(text, encoding="utf-8")
    options = ["--system", tmp_path / "system.txt", "--max_steps", 1, "--out", tmp_path / "run"]
    assert run_cli("train", copied_run / "recipe.yaml", *options) == 0

    run = TrainedRun.open(tmp_path / "run")
    row, tools = run.directory.load_split("train")[1]
    prompt = run.renderer.prompt(row.messages[:1], tools)
    assert text in run.renderer.decode(prompt)
    assert prompt.count(run.renderer.stop_ids[0]) == 1


def test_eval_scores_every_case_and_escapes_markup(tiny_run, tmp_path, capsys):
    request = {"role": "user", "content": "<script>alert(1)</script> 서리 [bold]"}
    call = {"function": {"name": "water_plants", "arguments": '{"bed": "roses"}'}}
    cases = [
        {"id": "mine", "kind": "[red]odd", "messages": [request], "expected": []},
        {"messages": [request, {"role": "assistant", "content": None, "tool_calls": [call]}]},
    ]
    file, output_directory = write_jsonl(tmp_path / "cases.jsonl", cases), tmp_path / "scores"
    assert run_cli("eval", tiny_run, "--cases", file, "--out", output_directory, "--quick") == 0

    predictions = read_jsonl(output_directory / "predictions.jsonl")
    assert [prediction["id"] for prediction in predictions] == ["mine", "line-2"]
    assert predictions[1]["expected"] == [{"name": "water_plants", "arguments": {"bed": ["roses"]}}]
    assert read_json(output_directory / "summary.json")["origin"] == "user"
    page = (output_directory / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; 서리" in page
    assert "[red]odd" in capsys.readouterr().out
