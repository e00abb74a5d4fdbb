"""Dataset import through `--data`: the files that it writes to the run directory."""

import json
import re
import shutil

import datasets
import pytest

from tests.helpers.commands import read_json, read_jsonl, run_cli, run_python, write_jsonl
from tests.helpers.openai_messages import make_call_message, make_message
from tests.helpers.sample_tools import GARDEN_TOOLS, STRING, make_tool
from tooltune.runs.cases import read_cases
from tooltune.runs.recipe import load_recipe
from tooltune.runs.run_directory import RunDirectory
from tooltune.storage.yaml_io import read_yaml


def make_frost_row(city):
    return {
        "messages": [
            make_message("user", f"Any frost in {city}?"),
            make_call_message("get_frost_warning", {"city": city}),
        ]
    }


def read_normalized_requests(path):
    return {
        " ".join(re.findall(r"\w+", message["content"].casefold()))
        for row in read_jsonl(path)
        for message in row["messages"][:1]
    }


def snapshot_json_files(run):
    return {path.relative_to(run): path.read_bytes() for path in run.rglob("*.json*")}


@pytest.fixture(autouse=True)
def offline_datasets(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.fixture
def log_file(tmp_path):
    return write_jsonl(
        tmp_path / "logs.jsonl", [make_frost_row(f"Town {index}") for index in range(20)]
    )


@pytest.fixture
def run_generate(garden_file, tmp_path):
    def run_generate_command(name, *options, expected_exit_code=0):
        run = tmp_path / name
        assert (
            run_cli("generate", "--tools", garden_file, "--out", run, *options)
            == expected_exit_code
        )
        return run

    return run_generate_command


def test_imported_rows_are_mixed_held_out_rejected_and_flagged(
    run_generate, log_file, tmp_path, capsys
):
    csv_file = tmp_path / "sheet.csv"
    lines = [
        "request,tool,arguments",
        "Mow it,mow,",
        "Cold in Oslo?,get_frost_warning,{'city': 'Rome'}",
    ]
    csv_file.write_text("\n".join(lines), encoding="utf-8")
    run = run_generate("run", "--data", log_file, "--data", csv_file, "--rows", 30)

    data_directory = run / "data"
    assert len(read_cases(data_directory / "cases.jsonl", RunDirectory(run).load_tools())) == 4
    assert len(read_jsonl(data_directory / "train.jsonl")) == 30 + 17
    assert not read_normalized_requests(data_directory / "test.jsonl") & read_normalized_requests(
        run / "imported.jsonl"
    )
    assert read_jsonl(data_directory / "rejected.jsonl") == [
        {"source": "sheet.csv", "line": 2, "reason": "no tool is named 'mow'"}
    ]
    [flagged_call] = read_jsonl(data_directory / "review.jsonl")
    assert (flagged_call["source"], flagged_call["line"], flagged_call["unsupported"]) == (
        "sheet.csv",
        3,
        {"city": "Rome"},
    )
    assert "sheet.csv: line 2: no tool is named 'mow'" in capsys.readouterr().err


def test_generated_duplicates_of_held_out_requests_are_excluded(run_generate, tmp_path):
    generated_rows = read_jsonl(run_generate("plain", "--rows", 60) / "data" / "train.jsonl")
    upper_case_rows = json.loads(json.dumps(generated_rows))
    for row in upper_case_rows:
        row["messages"][0]["content"] = row["messages"][0]["content"].upper() + " !!"
    log_file = write_jsonl(tmp_path / "logs.jsonl", generated_rows + upper_case_rows)
    data_directory = run_generate("run", "--rows", 60, "--data", log_file) / "data"
    assert read_normalized_requests(data_directory / "cases.jsonl")
    assert not read_normalized_requests(data_directory / "cases.jsonl") & read_normalized_requests(
        data_directory / "train.jsonl"
    )


NULLABLE_STRING = {"anyOf": [STRING, {"type": "null"}]}
DISJOINT_CALLS = [
    (
        make_tool("jot", "메모합니다 📝", note=NULLABLE_STRING, day=STRING),
        {"note": None, "day": "2025-01-02"},
    ),
    (make_tool("weigh", kilos={"type": "number"}), {"kilos": 3}),
    (make_tool("greet", who=STRING), {"who": "민수 🎉"}),
]


def make_disjoint_rows(encode_arguments=lambda arguments: arguments):
    return [
        {
            "messages": [
                make_message("user", f"부탁 {index}"),
                make_call_message(tool["function"]["name"], encode_arguments(arguments)),
            ],
            "tools": [tool],
        }
        for index, (tool, arguments) in enumerate(DISJOINT_CALLS * 4)
    ]


@pytest.mark.parametrize("source", ["file", "directory", "parquet"])
def test_disjoint_parameters_nulls_and_korean_round_trip(source, tmp_path):
    directory, run = tmp_path / "dataset", tmp_path / "run"
    directory.mkdir()
    if source == "parquet":
        rows = datasets.Dataset.from_list(make_disjoint_rows(json.dumps))
        assert rows[1]["tools"][0]["function"]["parameters"]["properties"]["who"] is None
        rows.to_parquet(file := directory / "train.parquet")
    else:
        file = write_jsonl(directory / "train.jsonl", make_disjoint_rows())
    assert (
        run_cli(
            "generate", "--data", file if source == "file" else directory, "--rows", 0, "--out", run
        )
        == 0
    )

    files = {
        split: str(run / "data" / f"{split}.jsonl") for split in ("train", "validation", "test")
    }
    loaded, toolsets = (
        datasets.load_dataset("json", data_files=files),
        read_json(run / "data" / "toolsets.json"),
    )
    assert [len(split) for split in loaded.values()] == [9, 1, 2]
    for row in (row for split in loaded.values() for row in split):
        tool, arguments = DISJOINT_CALLS[int(row["messages"][0]["content"].split()[1]) % 3]
        assert toolsets[row["toolset"]] == [tool]
        assert row["messages"][1]["tool_calls"][0]["function"]["arguments"] == json.dumps(
            arguments, ensure_ascii=False
        )
    assert not [path for path, content in snapshot_json_files(run).items() if rb"\u" in content]


def test_dataset_split_defaults_to_train(run_generate, tmp_path, capsys):
    directory = tmp_path / "dataset"
    directory.mkdir()
    for split in ("train", "test"):
        write_jsonl(
            directory / f"{split}.jsonl", [make_frost_row(f"{split} {index}") for index in range(3)]
        )
    for suffix, split in [("", "train"), ("::test", "test")]:
        run = run_generate(split, "--data", f"{directory}{suffix}", "--rows", 0)
        assert read_normalized_requests(run / "imported.jsonl") == {
            f"any frost in {split} {index}" for index in range(3)
        }
        assert (
            read_jsonl(run / "imported.jsonl")[0]["imported_from"]["source"]
            == f"dataset/{split}.jsonl"
        )
    run_generate("none", "--data", f"{directory}::dev", expected_exit_code=2)
    assert "no split is named 'dev'" in capsys.readouterr().err


def test_sources_resolve_relative_to_recipe_or_as_hub_names(tmp_path):
    (tmp_path / "my" / "set").mkdir(parents=True)
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("data: [logs/gone.jsonl, 'my/set::test', 'acme/calls:v2']", encoding="utf-8")
    assert load_recipe(recipe).data == (
        str(tmp_path / "logs" / "gone.jsonl"),
        f"{tmp_path / 'my' / 'set'}::test",
        "acme/calls:v2",
    )


def test_changed_source_invalidates_generated_data(run_generate, log_file, capsys):
    run = run_generate("run", "--data", log_file, "--rows", 10)
    run_generate("run", "--data", log_file, "--rows", 10)
    assert "Keeping the conversations" in capsys.readouterr().err
    (run / "adapter").mkdir()
    log_file.write_text(log_file.read_text("utf-8").replace("Town 3", "Bergen"), encoding="utf-8")
    run_generate("run", "--data", log_file, "--rows", 10, expected_exit_code=2)
    assert "other settings (phrasebook, data)" in capsys.readouterr().err
    run_generate("run", "--rows", 10, "--overwrite")
    assert not (run / "data" / "cases.jsonl").exists()


def test_invalid_options_are_rejected_before_any_write(log_file, garden_file, tmp_path, capsys):
    single_request_file = write_jsonl(tmp_path / "one.jsonl", [make_frost_row("Oslo")] * 3)
    mixed_tools_file = write_jsonl(tmp_path / "mixed.jsonl", make_disjoint_rows())
    tools = ["--tools", garden_file]
    for arguments, expected_error in [
        (["generate", "--data", log_file], "pass --tools"),
        (["generate", "--data", mixed_tools_file], "--rows 0"),
        (["generate", *tools, "--rows", 0], "--data"),
        (
            ["generate", *tools, "--data", single_request_file, "--rows", 0],
            "two different requests",
        ),
        (["generate", *tools, "--data", "logs/gone.jsonl"], "no such file"),
        (["generate", *tools, "--data", log_file, "--holdout", 20], "holdout"),
        (["run", *tools, "--data", log_file, "--rows", 0, "--holdout", 0], "--cases"),
    ]:
        assert run_cli(*arguments, "--out", tmp_path / "run") == 2
        assert expected_error in capsys.readouterr().err.splitlines()[-1]
        assert not (tmp_path / "run").exists()


def test_import_does_not_load_torch(tmp_path):
    file = tmp_path / "rows.parquet"
    datasets.Dataset.from_list(
        [
            make_frost_row(f"Town {index}") | {"tools": json.dumps(GARDEN_TOOLS)}
            for index in range(5)
        ]
    ).to_parquet(file)
    options = ["--data", file, "--rows", 10, "--out", tmp_path / "run"]
    process = run_python("-X", "importtime", "-m", "tooltune", "generate", *options)
    assert process.returncode == 0, process.stderr
    assert " datasets\n" in process.stderr
    assert " torch\n" not in process.stderr


def test_moved_run_trains_and_evaluates_without_its_source(
    run_generate, log_file, tiny_model, tmp_path, capsys
):
    log_file.write_text(log_file.read_text("utf-8") + "{broken\n", encoding="utf-8")
    run = shutil.move(run_generate("run", "--data", log_file, "--rows", 0), tmp_path / "moved")
    log_file.unlink()
    original_files = snapshot_json_files(run / "data")
    assert read_yaml(run / "recipe.yaml")["data"] == "imported.jsonl"

    options = ["--model", tiny_model("smollm2"), "--format", "pythonic", "--max_steps", 1]
    assert run_cli("run", run / "recipe.yaml", *options) == 0
    assert "Keeping the conversations" in capsys.readouterr().err
    assert snapshot_json_files(run / "data") == original_files
    summary = read_json(run / "eval" / "summary.json")
    assert (summary["origin"], summary["cases"]) == ("user", 4)

    shutil.rmtree(run / "data")
    assert run_cli("train", run / "recipe.yaml") == 0
    assert "Keeping the adapter" in capsys.readouterr().err
