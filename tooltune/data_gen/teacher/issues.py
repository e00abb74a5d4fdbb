"""Validation issues in a phrasebook or a teacher's reply."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

_MAX_REPR_LENGTH = 80


class IssueType(StrEnum):
    """The category of an issue. The value is the label under which it is counted."""

    INVALID_YAML = "invalid YAML"
    TRUNCATED = "truncated"
    MALFORMED_KEY = "missing or malformed key"
    UNKNOWN_KEY = "unknown key"
    UNKNOWN_TOOL = "unknown tool"
    UNKNOWN_PARAMETER = "unknown parameter"
    UNKNOWN_LIST = "unknown list"
    UNKNOWN_SLOT = "unknown slot"
    MALFORMED_TEMPLATE = "malformed template"
    MISSING_VALUE_SLOT = "missing value slot"
    INVALID_VALUE = "value rejected by the schema"
    MISSING_ENUM_MEMBER = "enum member with no surface form"
    NO_REQUEST = "no request"
    INVALID_ANSWER = "answer references no result field"
    NO_VALID_CALL = "no valid call"


EntryPath = tuple[str, ...]
"""The location of an entry in a phrasebook, from the outermost key inwards."""


@dataclass(frozen=True)
class ValidationIssue:
    """An issue of category `type` with the entry at `path`, described by `message`."""

    path: EntryPath
    type: IssueType
    message: str

    def __str__(self) -> str:
        return ": ".join((*self.path, self.message))


def abbreviate_repr(entry: object) -> str:
    """Return `repr(entry)`, truncated to 80 characters."""
    text = repr(entry)
    return text if len(text) <= _MAX_REPR_LENGTH else text[: _MAX_REPR_LENGTH - 3] + "..."


def format_counts(labels: Iterable[str]) -> str:
    """Format the frequencies of `labels` in descending order, as in "a (2), b (1)"."""
    return ", ".join(f"{label} ({count})" for label, count in Counter(labels).most_common())
