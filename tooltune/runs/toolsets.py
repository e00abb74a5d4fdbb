"""Toolsets: the ordered tool lists of rows. Many rows share a few, so loading is cached."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from tooltune.errors import InputError
from tooltune.storage.json_io import to_json
from tooltune.tools.load import load_tools
from tooltune.tools.tool import Tool

_MAX_CACHE_SIZE = 1 << 14


class Toolset(Sequence[Tool]):
    """A hashable sequence of `tools`. Two toolsets are equal if they render the same prompt."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = tuple(tools)
        self._serialized = to_json(self.to_openai())

    def __getitem__(self, index: Any) -> Any:
        return self._tools[index]

    def __len__(self) -> int:
        return len(self._tools)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Toolset) and self._serialized == other._serialized

    def __hash__(self) -> int:
        return hash(self._serialized)

    def to_openai(self) -> list[dict[str, Any]]:
        """Return the tools as an OpenAI `tools` array."""
        return [tool.to_openai() for tool in self._tools]


def load_toolset(raw: Any) -> Toolset:
    """Load `raw`, one tool definition or a list of them in any dialect, as a toolset.

    A string is never interpreted as a path, so `raw` may be untrusted.

    Raises:
        InputError: A definition is invalid or not JSON-serializable.
    """
    try:
        text = json.dumps(raw if isinstance(raw, list) else [raw])
    except TypeError as error:
        raise InputError(f"cannot be written as JSON: {error}") from None
    return _parse_toolset(text)


@lru_cache(_MAX_CACHE_SIZE)
def _parse_toolset(text: str) -> Toolset:
    entries = map(json.dumps, json.loads(text))
    return Toolset(load_tools([tool for entry in entries for tool in _parse_entry(entry)]))


@lru_cache(_MAX_CACHE_SIZE)
def _parse_entry(text: str) -> list[Tool]:
    return load_tools([json.loads(text)])
