"""Lazy imports keep the public API complete, and keep slow modules out of short commands."""

import subprocess
import sys

import tooltune
from tests.helpers.commands import ROOT


def test_only_public_names_resolve():
    assert all(getattr(tooltune, name).__name__ == name for name in tooltune.__all__)
    assert {*tooltune.__all__} <= {*dir(tooltune)}
    assert not hasattr(tooltune, "load_tool")


def test_tools_command_on_json_imports_no_other_loader():
    file = "recipes/examples/weather/tools.json"
    command = [sys.executable, "-X", "importtime", "-m", "tooltune", "tools", ROOT / file]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "jsonschema" in loaded
    assert not loaded & {"asyncio", "docstring_parser", "jinja2", "pydantic"}
