"""The BFCL dataset, read from the files of the `bfcl-eval` package without importing its code."""

from dataclasses import dataclass
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from typing import Any, Literal, get_args

from tooltune.errors import InputError
from tooltune.formats.messages import Message, parse_openai_messages
from tooltune.storage.json_io import iter_json_values
from tooltune.tools.matching import ExpectedCall

Category = Literal[
    "simple_python",
    "multiple",
    "parallel",
    "parallel_multiple",
    "irrelevance",
    "live_simple",
    "live_multiple",
    "live_parallel",
    "live_parallel_multiple",
    "live_irrelevance",
    "live_relevance",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
_INSTALL_HINT = "run `pip install --no-deps bfcl-eval==2026.3.23` (2 MB)"


@dataclass(frozen=True)
class BfclEntry:
    """One BFCL case with its ground truth."""

    id: str
    category: Category
    messages: tuple[Message, ...]
    functions: list[dict[str, Any]]
    """The unconverted declarations, because the checker depends on BFCL's own type names."""
    expected: tuple[ExpectedCall, ...] | None
    """None if any call is correct. An accepted value of "" marks an argument as optional."""


def get_bfcl_distribution() -> Distribution:
    """Return the installed `bfcl-eval` package, raising `InputError` if there is none."""
    try:
        return distribution("bfcl-eval")
    except PackageNotFoundError:
        raise InputError(
            f"the bfcl-eval package, which contains the BFCL cases, is missing: {_INSTALL_HINT}"
        ) from None


def read_category(category: Category) -> list[BfclEntry]:
    """Return the entries of `category`, raising `InputError` if its data is not installed."""
    package = get_bfcl_distribution()
    file = Path(str(package.locate_file(f"bfcl_eval/data/BFCL_v4_{category}.json")))
    if not file.is_file():
        raise InputError(f"bfcl-eval {package.version} has no {file.name}: {_INSTALL_HINT}")
    rows = [row for _, row in iter_json_values(file)]
    ground_truth: dict[str, tuple[ExpectedCall, ...] | None]
    if category.endswith("relevance"):
        ground_truth = {row["id"]: () if category.endswith("irrelevance") else None for row in rows}
    else:
        ground_truth = {
            row["id"]: tuple(ExpectedCall(*call.popitem()) for call in row["ground_truth"])
            for _, row in iter_json_values(file.parent / "possible_answer" / file.name)
        }
    return [
        BfclEntry(
            row["id"],
            category,
            parse_openai_messages(row["question"][0]),
            row["function"],
            ground_truth[row["id"]],
        )
        for row in rows
    ]
