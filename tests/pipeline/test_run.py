"""Training preparation: base replies for distillation, and the context length check."""

import re
import shutil

import pytest

from tests.helpers.commands import read_json, read_jsonl, run_cli, write_json, write_jsonl
from tests.helpers.sample_tools import STRING, make_tool
from tooltune.errors import InputError
from tooltune.pipeline.context_length import check_tools_fit_context
from tooltune.runs.recipe import Recipe
from tooltune.runs.trained import TrainedRun, create_renderer
from tooltune.tools.load import load_tools
from tooltune.train.dataset import IGNORE_INDEX, tokenize_conversations


def test_truncated_base_reply_is_trained_without_end_token(tiny_run):
    run = TrainedRun.open(tiny_run)
    replies = read_jsonl(run.directory.base_replies_file)
    questions = [row["messages"] for row in read_jsonl(run.directory.questions_file)]
    rows = tokenize_conversations(
        run.directory, run.directory.list_training_files(), run.renderer, 4096
    )

    assert any(reply.get("unfinished") for reply in replies)
    assert len(rows) == 96 + len(replies)
    assert rows[0]["labels"][-1] in run.renderer.stop_ids
    for reply, labels in zip(replies, list(rows["labels"])[96:], strict=True):
        assert reply["messages"][:-1] in questions
        trained = run.renderer.decode([token for token in labels if token != IGNORE_INDEX])
        end_token = "" if reply.get("unfinished") else "<end_of_turn>"
        assert trained == reply["messages"][-1]["content"] + end_token


def test_changing_base_model_regenerates_base_replies(tiny_run, tiny_model, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    file = run / "data" / "base_replies.jsonl"
    edited_reply = read_jsonl(file)[0]
    edited_reply["messages"][-1]["content"] = "From the earlier model."
    write_jsonl(file, [edited_reply])

    options = ["--model", tiny_model("smollm2"), "--max_steps", 1, "--overwrite"]
    assert run_cli("train", run / "recipe.yaml", *options) == 0
    assert edited_reply not in read_jsonl(file)


def test_context_overflow_error_reports_largest_tools_per_row(tiny_model, tmp_path):
    model = shutil.copytree(tiny_model("smollm2"), tmp_path / "model")
    config = read_json(model / "config.json") | {"max_position_embeddings": 1200}
    write_json(model / "config.json", config)
    tools = load_tools(
        [make_tool(f"tool_{index}", "Look it up. " * index, query=STRING) for index in range(20)]
    )

    def check_tools(tools_per_row):
        recipe = Recipe(model_name_or_path=str(model), tools_per_row=tools_per_row)
        check_tools_fit_context(tools, recipe, create_renderer(recipe))

    with pytest.raises(InputError, match="leaves 688 for them") as error:
        check_tools(None)
    max_tool_count = int(re.search(r"--tools_per_row (\d+)", str(error.value))[1])
    check_tools(max_tool_count)
    with pytest.raises(InputError):
        check_tools(max_tool_count + 1)
