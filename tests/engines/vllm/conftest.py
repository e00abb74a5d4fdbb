"""Fixtures for the vLLM tests: a run, a fake GPU machine and a running fake server."""

import os
import queue
import sys
import threading
from pathlib import Path

import pytest

from tests.helpers.commands import ROOT
from tests.helpers.fake_vllm import FakeVllm
from tests.helpers.sample_tools import GARDEN_TOOLS
from tests.helpers.scripted_server import create_untrained_run


@pytest.fixture
def run(tmp_path, tiny_model):
    path = tmp_path / "a run"
    return create_untrained_run(
        path, tiny_model("gemma3"), GARDEN_TOOLS, format="pythonic", lora_r=64
    )


@pytest.fixture
def gpu_environment(tmp_path):
    """An environment in which `nvidia-smi` lists two GPUs and `vllm` is the fake."""
    if os.name != "posix" or (Path(sys.executable).parent / "vllm").exists():
        pytest.skip("the fake vLLM needs POSIX, and no real vLLM in this environment")
    scripts = {
        "nvidia-smi": "echo '0, GPU-aaa, 8192, 6656, 8.6'; echo '1, GPU-bbb, 1024, 1024, 7.5'",
        "vllm": f'exec "{sys.executable}" "{ROOT / "tests/helpers/fake_vllm.py"}" "$@"',
    }
    for name, line in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n", encoding="utf-8")
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "LOG": str(tmp_path / "log"), "CUDA_VISIBLE_DEVICES": "0"}


@pytest.fixture
def vllm(run, monkeypatch):
    """A running fake vLLM, with the run's base model and no adapter."""
    received = queue.Queue()
    base, tokenizer = run.recipe.model_name_or_path, run.renderer.tokenizer
    with FakeVllm(0, base, tokenizer, "sesame", received.put) as server:
        server.url, server.received = f"http://127.0.0.1:{server.server_address[1]}", received
        monkeypatch.setenv("VLLM_API_KEY", "sesame")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
