"""Stored distillation targets: the base model's top-k distribution at each token of its replies.

Each line of `data/base_odds.jsonl` has `row` (a hash of the row's token ids), `tokens` and
`chances` (the top-k ids and their probabilities). `tooltune.pipeline.distillation` writes the
file, and `tooltune.train.losses` defines the loss.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from tooltune.errors import add_error_context
from tooltune.runs.rows import has_rows
from tooltune.storage.json_io import iter_json_values, write_json_lines

DISTILLATION_TOP_K = 32
_PROBABILITY_DECIMALS = 5
_TOP_K_LENGTH = Field(min_length=DISTILLATION_TOP_K, max_length=DISTILLATION_TOP_K)


@dataclass(frozen=True)
class TopKDistribution:
    """The base model's next-token distributions along one reply.

    Attributes:
        token_ids: The most probable token ids, `[reply token, k]`.
        probabilities: Their probabilities, renormalized to sum to 1 over the k tokens.
    """

    token_ids: list[list[int]]
    probabilities: list[list[float]]


@dataclass(frozen=True)
class _TargetRecord:
    """One line of the file. The field names are its keys."""

    tokens: list[Annotated[list[int], _TOP_K_LENGTH]]
    chances: list[Annotated[list[float], _TOP_K_LENGTH]]
    row: str


def hash_token_ids(token_ids: Sequence[int] | np.ndarray) -> str:
    """Return the lookup key of a row, from its `token_ids` up to and including the last label.

    An edited row has a different key, so it has no targets and is trained on its labels.
    """
    return hashlib.sha256(np.asarray(token_ids, "<i4").tobytes()).hexdigest()[:16]


def write_distillation_targets(file: Path, targets: Mapping[str, TopKDistribution]) -> None:
    """Write `targets`, keyed by `hash_token_ids`, to the JSON Lines `file`."""
    records = (
        {
            "row": key,
            "tokens": target.token_ids,
            "chances": np.round(target.probabilities, _PROBABILITY_DECIMALS).tolist(),
        }
        for key, target in targets.items()
    )
    write_json_lines(file, records)


def read_distillation_targets(file: Path) -> dict[str, TopKDistribution]:
    """Return the targets in `file` by row hash, or none if it is missing or empty.

    Raises:
        InputError: A line is invalid. The message has its line number.
    """
    validate_record = TypeAdapter(_TargetRecord).validate_python
    targets = {}
    for line_number, value in iter_json_values(file) if has_rows(file) else ():
        with add_error_context(f"{file}: line {line_number}"):
            record = validate_record(value)
        targets[record.row] = TopKDistribution(record.tokens, record.chances)
    return targets
