"""Every command and option is documented, and `--help` agrees with the code."""

import inspect
import re
import sys
from importlib import import_module

import pytest

from tests.helpers.commands import run_cli
from tooltune import InputError
from tooltune.cli import COMMAND_SUMMARIES, run_script
from tooltune.runs.recipe import Recipe


def get_command(name):
    return import_module(f"tooltune.cli.{name}").command


def get_option_help(command):
    arguments = inspect.getdoc(command).partition("Args:")[2]
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}


@pytest.mark.parametrize("name", COMMAND_SUMMARIES)
def test_docstring_starts_with_the_summary_and_describes_every_option(name):
    command = get_command(name)
    assert inspect.getdoc(command).splitlines()[0] == COMMAND_SUMMARIES[name]
    parameters = inspect.signature(command).parameters.values()
    expected = {p.name for p in parameters if p.kind is not p.VAR_KEYWORD}
    assert get_option_help(command).keys() == expected


@pytest.mark.parametrize("name", ["run", "generate", "mine"])
def test_documented_defaults_equal_the_recipe_defaults(name):
    defaults = {
        option: Recipe.model_fields[option].default
        for option in get_option_help(get_command(name)).keys() & Recipe.model_fields.keys()
    }
    scalar_defaults = {key: value for key, value in defaults.items() if value not in (None, ())}
    assert scalar_defaults
    for option, default in scalar_defaults.items():
        assert get_option_help(get_command(name))[option].endswith(f"Default: {default}.")


def test_subcommand_help_shows_the_full_docstring(capsys):
    assert run_cli("compare", "--help") == run_cli("show", "--help") == 0
    output = " ".join(capsys.readouterr().out.split())
    assert COMMAND_SUMMARIES["compare"] in output
    assert "Tokens in the loss are green" in output


def test_run_script_preserves_epilogue_lines_and_maps_errors_to_exit_statuses(monkeypatch, capsys):
    def command(config: str) -> None:
        raise InputError(f"{config} is invalid")

    monkeypatch.setattr(sys, "argv", ["script.py", "--help"])
    run_script(command, "first_key  <int>\nsecond_key  *str*")
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert {"first_key  <int>", "second_key  *str*"} <= set(lines)

    monkeypatch.setattr(sys, "argv", ["script.py", "--config", "a.yaml"])
    with pytest.raises(SystemExit) as exit_info:
        run_script(command)
    assert exit_info.value.code == 2
    assert capsys.readouterr().err == "tooltune: a.yaml is invalid\n"
