"""The mining benchmark."""

import json
import runpy

import pytest

from tests.helpers.commands import (
    ROOT,
)


@pytest.fixture
def short_replies(monkeypatch):
    monkeypatch.setattr("tooltune.pipeline.mining.miner.MAX_CALL_TOKENS", 24)


def test_benchmark_reports_each_variant_without_modifying_the_run(tiny_run, short_replies, capsys):
    def read_files():
        return {path: path.read_bytes() for path in tiny_run.rglob("*") if path.is_file()}

    before = read_files()
    main = runpy.run_path(str(ROOT / "eval" / "benchmarks" / "mining.py"))["main"]
    main(tiny_run, mining_pool="6", mining_rows="16")

    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [line["variant"] for line in lines] == ["before", "sft", "dpo", "random"]
    assert {line["new_rows"] for line in lines[1:]} == {16}
    assert len({line["loss"] for line in lines}) == 4
    assert read_files() == before
