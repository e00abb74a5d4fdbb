"""Set up an environment in .venv with uv, then do one of these in it.

python bootstrap.py quickstart [OPTIONS]   tooltune run quickstart, into runs/quickstart
python bootstrap.py test [OPTIONS]         pytest
python bootstrap.py lint                   ruff, mypy and import-linter
python bootstrap.py tooltune ARGUMENTS     any tooltune command
python bootstrap.py install [EXTRA...]     only install, with extras such as vllm or gguf
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT, UV_ENVIRONMENT = ROOT / ".venv", ROOT / ".uv"
SCRIPTS_NAME = "Scripts" if os.name == "nt" else "bin"
SCRIPTS = ENVIRONMENT / SCRIPTS_NAME
INSTALL_RECORD = ENVIRONMENT / "installed.json"
PROJECT_FILES = ("pyproject.toml", "constraints.txt")
TASKS = ("quickstart", "test", "lint", "tooltune", "install")
IN_PARALLEL = ("-n=auto", "--maxprocesses=4", "--dist=loadfile", "--no-loadscope-reorder")
# Only its data and its checker are used, and its own dependencies would downgrade ours.
BFCL = ("--no-deps", "bfcl-eval==2026.3.23")
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
CHECK_PYTHON = "import sys; sys.exit(sys.version_info < (3, 14))"
LIST_EXTRAS = (
    "import tomllib; "
    "print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies'])"
)


def run_script(program: str, *arguments: str, directory: "Path | None" = None) -> int:
    return subprocess.call([str(SCRIPTS / program), *arguments], cwd=directory)


def ensure_uv() -> str:
    """Return the uv on the PATH, or else one that pip installs into .uv."""
    scripts = UV_ENVIRONMENT / SCRIPTS_NAME
    if uv := shutil.which("uv") or shutil.which("uv", path=str(scripts)):
        return uv
    create = [sys.executable, "-m", "venv", str(UV_ENVIRONMENT)]
    install = [str(scripts / "python"), "-m", "pip", "install", "--quiet", "uv"]
    if subprocess.call(create) or subprocess.call(install):
        sys.exit("uv could not be installed; the reason is above. Put it on the PATH, and retry.")
    return str(scripts / "uv")


def run_uv(*arguments: str) -> int:
    # The system's certificates include those of a company's proxy, and uv's own do not.
    environment = {"UV_SYSTEM_CERTS": "1", **os.environ, "VIRTUAL_ENV": str(ENVIRONMENT)}
    return subprocess.call([ensure_uv(), *arguments], cwd=ROOT, env=environment, stdout=sys.stderr)


def ensure_environment() -> None:
    """Create .venv, replacing one whose Python is too old."""
    if shutil.which("python", path=str(SCRIPTS)) and not run_script("python", "-c", CHECK_PYTHON):
        return
    # uv finds or downloads the version in .python-version. Where it cannot, a later one will do.
    create = ("venv", "--quiet", "--clear", "--seed", str(ENVIRONMENT))
    if run_uv(*create) and run_uv(*create, "--python", ">=3.14"):
        sys.exit(".venv needs Python 3.14 or later, and was not created; uv's reason is above.")


def check_extras(extras: "set[str]") -> None:
    """uv only warns of an unknown extra."""
    command = [str(SCRIPTS / "python"), "-c", LIST_EXTRAS]
    known = subprocess.check_output(command, cwd=ROOT, text=True).split()
    if unknown := extras - set(known):
        print(f"No extra is named {min(unknown)!r}; use {', '.join(known)}.", file=sys.stderr)
        sys.exit(2)


def install_project(extras: "set[str]") -> None:
    """Install with `extras` and those of earlier calls, unless that is already done."""
    content = b"".join((ROOT / name).read_bytes() for name in PROJECT_FILES)
    recorded = json.loads(INSTALL_RECORD.read_bytes()) if INSTALL_RECORD.exists() else {}
    # Without `vllm` among them, a later install could replace the torch that it is built for.
    names = sorted(extras.union(recorded.get("extras", ())))
    record = {"digest": hashlib.sha256(content).hexdigest(), "extras": names}
    if record == recorded and shutil.which("python", path=str(SCRIPTS)):
        return
    print(f"Setting up {ENVIRONMENT}", file=sys.stderr, flush=True)
    ensure_environment()
    check_extras(extras)
    project = f".[{','.join(names)}]" if names else "."
    # uv leaves bytecode to the first import, which cannot store it under PYTHONDONTWRITEBYTECODE.
    compile_option = ("--compile-bytecode",) if sys.dont_write_bytecode else ()
    install = ("pip", "install", *compile_option, "-c", "constraints.txt", "--editable", project)
    # vLLM's wheel is built for PyPI's torch. Otherwise uv picks the build for this machine.
    installed = "vllm" not in names and not run_uv(*install, "--torch-backend", "auto")
    if not installed:
        print("Installing with the torch of the default package index.", file=sys.stderr)
    if (not installed and run_uv(*install)) or ("dev" in names and run_uv("pip", "install", *BFCL)):
        sys.exit("The install failed; uv's reason is above.")
    INSTALL_RECORD.write_text(json.dumps(record), encoding="utf-8")


def main(task: str = "", *arguments: str) -> int:
    if task not in TASKS:
        print(__doc__, file=sys.stderr)
        return 2
    if task == "install":
        install_project(set(arguments))
        return 0
    install_project({"dev"} if task in ("test", "lint") else set())
    if task == "test":
        return run_script("pytest", *IN_PARALLEL, *arguments, directory=ROOT)
    if task == "lint":
        return max(run_script(*linter, directory=ROOT) for linter in LINTERS)
    if task == "quickstart":
        has_out = any(argument.partition("=")[0] == "--out" for argument in arguments)
        default_out = () if has_out else ("--out", "runs/quickstart")
        arguments = ("run", "quickstart", *arguments, *default_out)
    return run_script("tooltune", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
