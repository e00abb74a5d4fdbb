"""`tooltune generate`: its output files, options and errors."""

import json
import os
import re

import pytest

from tests.helpers.commands import read_jsonl, run_cli, run_python, write_json
from tests.helpers.generated_rows import KENNEL_TOOLS, STRICT_TOOLS
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS
from tooltune import load_tools


def test_output_is_deterministic_across_processes_and_locales_without_torch(tmp_path):
    tools = write_json(tmp_path / "tools.json", EDGE_CASE_TOOLS + STRICT_TOOLS)

    def generate_files(name, seed, **environment):
        options = ["--tools", tools, "--rows", 150, "--seed", seed, "--out", tmp_path / name]
        process = run_python(
            "-X", "importtime", "data_gen/generate.py", *options, env=os.environ | environment
        )
        assert process.returncode == 0, process.stderr
        assert " faker\n" in process.stderr
        assert " torch\n" not in process.stderr
        return [
            (tmp_path / name / file_name).read_bytes()
            for file_name in ("data/train.jsonl", "phrasebook.yaml", "tools.json")
        ]

    first = generate_files("a", 3, PYTHONHASHSEED="1")
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert generate_files("b", 3, PYTHONHASHSEED="2", **ascii_locale) == first
    assert generate_files("c", 4)[0] != first[0]
    assert "기차를 찾습니다 🚆".encode() in first[2]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"requests": ["soak (the {bed}"]}, r"book.yaml: tool 'water_plants': .*'\)' is missing"),
        ({"requests": ["soak {bad}"]}, r"\{bad\} is not a parameter \(did you mean 'bed'"),
        ({"requests": ["<citty>"]}, r"no list is named <citty> \(did you mean 'city'"),
        ({"requests": ["<a>"], "lists": {"a": ["x <a>"]}}, "cyclic reference"),
        ({"requests": ["x"], "parameters": {"bed": {"values": ["lawn"]}}}, "no valid call.*'lawn'"),
    ],
)
def test_invalid_phrasebook_error_names_the_cause(entry, message, tmp_path, garden_file, capsys):
    phrasebook_path = write_json(tmp_path / "book.yaml", {"tools": {"water_plants": entry}})
    assert (
        run_cli(
            "generate",
            "--tools",
            garden_file,
            "--phrasebook",
            phrasebook_path,
            "--out",
            tmp_path / "run",
        )
        == 2
    )
    assert re.search(message, capsys.readouterr().err)


def test_edited_phrasebook_is_not_overwritten(tmp_path, garden_file, capsys):
    run_directory = tmp_path / "run"
    command = ["generate", "--tools", garden_file, "--out", run_directory, "--rows", 50]
    assert run_cli(*command) == 0
    assert run_cli(*command, "--seed", 1) == 0
    edited = json.dumps({"tools": {"water_plants": {"requests": ["douse it"]}}})
    (run_directory / "phrasebook.yaml").write_text(edited, encoding="utf-8")

    assert run_cli(*command, "--seed", 2) == 2
    assert "phrasebook.yaml: was edited" in capsys.readouterr().err
    assert run_cli(*command, "--phrasebook", run_directory / "phrasebook.yaml") == 0
    assert (run_directory / "phrasebook.yaml").read_text(encoding="utf-8") == edited
    assert "douse it" in json.dumps(read_jsonl(run_directory / "data" / "train.jsonl"))


def test_only_filters_tools_by_pattern(tmp_path):
    tools, run_directory = (
        write_json(tmp_path / "tools.json", GARDEN_TOOLS + EDGE_CASE_TOOLS),
        tmp_path / "run",
    )
    assert (
        run_cli(
            "generate",
            "--tools",
            tools,
            "--only",
            "water_*,ping",
            "--rows",
            60,
            "--out",
            run_directory,
        )
        == 0
    )
    assert [tool.name for tool in load_tools(run_directory / "tools.json")] == [
        "water_plants",
        "ping",
    ]
    assert "frost" not in (run_directory / "data" / "train.jsonl").read_text(encoding="utf-8")


def test_edited_run_files_are_used_via_the_run_recipe_and_otherwise_rejected(
    tmp_path, garden_file, capsys
):
    run_directory = tmp_path / "run"
    command = ["generate", "--tools", garden_file, "--out", run_directory, "--rows", 50]
    assert run_cli(*command) == 0
    content = {
        "tools": {
            "water_plants": {"parameters": {"minutes": {"phrases": ["soaking {}"], "chance": 1}}}
        }
    }
    write_json(run_directory / "phrasebook.yaml", content)
    assert run_cli(*command) == 2
    assert "phrasebook.yaml: was edited" in capsys.readouterr().err
    with (run_directory / "recipe.yaml").open("a", encoding="utf-8") as recipe:
        recipe.write("max_length: 777\n")
    assert run_cli(*command) == 2
    assert "recipe.yaml: was edited" in capsys.readouterr().err

    assert run_cli("generate", run_directory / "recipe.yaml") == 0
    assert "soaking" in (run_directory / "data" / "train.jsonl").read_text(encoding="utf-8")
    assert "max_length: 777" in (run_directory / "recipe.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("mix", "message"), [("{paralel: 0.2}", "'parallel'"), ("{single: 0.8, clarify: 0.4}", "1.2")]
)
def test_invalid_mix_error_names_the_cause(mix, message, garden_file, tmp_path, capsys):
    assert run_cli("generate", "--tools", garden_file, "--mix", mix, "--out", tmp_path) == 2
    assert message in capsys.readouterr().err


def test_output_reports_coverage_and_samples(tmp_path, capsys):
    tools, run_directory = write_json(tmp_path / "tools.json", KENNEL_TOOLS), tmp_path / "run"
    for _ in range(2):
        assert run_cli("generate", "--tools", tools, "--rows", 200, "--out", run_directory) == 0
        printed, rows = capsys.readouterr().out, read_jsonl(run_directory / "data" / "train.jsonl")
        tool_calls = [
            c["function"] for r in rows for m in r["messages"] for c in m.get("tool_calls", ())
        ]
        towns = [json.loads(c["arguments"])["town"] for c in tool_calls if c["name"] == "call_vet"]
        assert f"call_vet {len(towns)}: town {len(towns)} ({len(set(towns))})" in printed
        assert f"single {sum(row['kind'] == 'single' for row in rows)}," in printed
        assert next(r for r in rows if r["kind"] == "single")["messages"][0]["content"] in printed
