"""The vLLM arguments that `tooltune serve --print-command` prints."""

import shlex
from itertools import pairwise
from pathlib import Path

import pytest

from tests.helpers.commands import run_cli
from tests.helpers.sample_tools import GARDEN_TOOLS
from tests.helpers.scripted_server import create_untrained_run


@pytest.mark.parametrize(("format", "parser"), [("hermes", "hermes"), ("json", "tooltune_json")])
def test_printed_command_enables_tool_calling(tmp_path, tiny_model, capsys, format, parser):
    path = tmp_path / "it's a run"
    run = create_untrained_run(path, tiny_model("gemma3"), GARDEN_TOOLS, format=format, lora_r=64)
    assert run_cli("serve", path, "--print-command", "--name", "gardener") == 0
    output = capsys.readouterr()
    arguments = shlex.split(output.out)
    options = dict(pairwise(arguments))

    assert arguments[:3] == ["vllm", "serve", run.recipe.model_name_or_path]
    assert (options["--max-lora-rank"], options["--tool-call-parser"]) == ("64", parser)
    assert options["--lora-modules"] == f"gardener={run.directory.adapter}"
    assert Path(options["--chat-template"]).read_text(encoding="utf-8") == run.renderer.template
    assert Path(options.get("--tool-parser-plugin", "")).is_file() == (format != "hermes")
    assert "--enable-auto-tool-choice" in arguments
    assert "control tokens" in output.err
    assert "VLLM_API_KEY does not prevent" in output.err
