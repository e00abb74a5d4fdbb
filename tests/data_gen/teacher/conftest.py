"""Fixtures that run `tooltune generate` against a fake teacher."""

import asyncio

import pytest

from tests.helpers.fake_teacher import run_fake_teacher


@pytest.fixture
def teacher(monkeypatch):
    monkeypatch.delenv("TOOLTUNE_TEACHER_KEY", raising=False)
    with run_fake_teacher() as server:
        yield server


@pytest.fixture
def run_directory(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def command(teacher, garden_file, run_directory):
    inputs = ["--tools", garden_file, "--teacher", teacher.url]
    return ["generate", *inputs, "--rows", 200, "--out", run_directory]


@pytest.fixture
def read_train_split(run_directory):
    """A function that returns the current text of `train.jsonl`."""
    return lambda: (run_directory / "data" / "train.jsonl").read_text(encoding="utf-8")


@pytest.fixture
def retry_delays(monkeypatch):
    """The backoff delays in seconds, which are recorded instead of slept."""
    delays, real_sleep = [], asyncio.sleep

    async def record_delay(seconds):
        if seconds:
            delays.append(seconds)
        await real_sleep(0)

    monkeypatch.setattr(asyncio, "sleep", record_delay)
    return delays
