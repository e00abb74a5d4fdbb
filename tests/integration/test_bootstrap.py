import os
import shutil
import sys
import tomllib

import pytest

from tests.helpers.commands import ROOT, run_python


def test_unknown_task_prints_usage():
    process = run_python(ROOT / "bootstrap.py", "dance")
    assert process.returncode == 2
    assert "python bootstrap.py quickstart" in process.stderr


def test_wheel_includes_every_package_and_data_file():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {path.parent.relative_to(ROOT).parts for path in ROOT.glob("tooltune/**/__init__.py")}
    assert {".".join(parts) for parts in found} | {"tooltune.recipes"} == {*settings["packages"]}
    for directory in (ROOT / "tooltune", ROOT / "recipes"):
        patterns = ("**/*.py", "**/*.pyc", *settings["package-data"]["*"])
        shipped = {path for pattern in patterns for path in directory.glob(pattern)}
        assert {path for path in directory.rglob("*") if path.is_file()} <= shipped


@pytest.fixture
def project(tmp_path):
    """A copy of the project's files, with this Python in .venv and a uv that logs its arguments."""
    if os.name != "posix":
        pytest.skip("the uv stub is a shell script")
    for name in ("bootstrap.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    scripts = tmp_path / ".venv" / "bin"
    scripts.mkdir(parents=True)
    (scripts / "python").symlink_to(sys.executable)
    stubs = {
        tmp_path / "uv": 'echo "$@" >> log; case "$*" in *"${FAIL_ON:-never}"*) exit 1;; esac',
        scripts / "tooltune": "",
    }
    for path, line in stubs.items():
        path.write_text(f"#!/bin/sh\n{line}\n", encoding="utf-8")
        path.chmod(0o755)
    return tmp_path


def run_bootstrap(project, *arguments, **variables):
    """Return the exit status, and the arguments of each call to uv."""
    (project / "log").write_bytes(b"")
    environment = os.environ | {"PATH": str(project)} | variables
    process = run_python(project / "bootstrap.py", *arguments, env=environment)
    return process.returncode, (project / "log").read_text("utf-8").splitlines()


def test_later_install_keeps_vllm_extra_and_its_torch(project):
    status, [install] = run_bootstrap(project, "install", "vllm")
    assert status == 0 and install.endswith(".[vllm]")
    assert run_bootstrap(project, "quickstart") == (0, [])
    status, [install] = run_bootstrap(project, "install", "gguf")
    assert status == 0 and install.endswith(".[gguf,vllm]")


def test_torch_comes_from_the_default_index_if_its_own_is_unreachable(project):
    status, [first, second] = run_bootstrap(project, "quickstart", FAIL_ON="--torch-backend")
    assert status == 0 and first == f"{second} --torch-backend auto"


def test_a_failed_install_is_retried_by_the_next_command(project):
    assert run_bootstrap(project, "quickstart", FAIL_ON="install")[0] == 1
    status, calls = run_bootstrap(project, "quickstart")
    assert status == 0 and calls


@pytest.mark.parametrize("value", ["", "1"])
def test_bytecode_is_compiled_at_install_if_imports_cannot_cache_it(project, value):
    _, [install] = run_bootstrap(project, "install", PYTHONDONTWRITEBYTECODE=value)
    assert ("--compile-bytecode" in install) == bool(value)


def test_an_unknown_extra_is_refused(project):
    assert run_bootstrap(project, "install", "vlm") == (2, [])
