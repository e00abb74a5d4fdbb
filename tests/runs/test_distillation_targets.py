import pytest

from tests.helpers.commands import read_jsonl, write_jsonl
from tooltune.errors import InputError
from tooltune.runs.distillation_targets import (
    DISTILLATION_TOP_K,
    TopKDistribution,
    read_distillation_targets,
    write_distillation_targets,
)

UNIFORM = TopKDistribution(
    [list(range(DISTILLATION_TOP_K))], [[1 / DISTILLATION_TOP_K] * DISTILLATION_TOP_K]
)


def test_read_inverts_write(tmp_path):
    write_distillation_targets(file := tmp_path / "base_odds.jsonl", {"a": UNIFORM})

    assert read_distillation_targets(file) == {"a": UNIFORM}
    assert [list(record) for record in read_jsonl(file)] == [["row", "tokens", "chances"]]


def test_invalid_record_error_names_the_line_and_key(tmp_path):
    write_distillation_targets(file := tmp_path / "base_odds.jsonl", {"a": UNIFORM, "b": UNIFORM})
    first, second = read_jsonl(file)
    second["chances"][0].pop()
    write_jsonl(file, [first, second])

    with pytest.raises(InputError, match=r"base_odds.jsonl: line 2: .*chances"):
        read_distillation_targets(file)
