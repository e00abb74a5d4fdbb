"""Input size limits, and the file readers that enforce them.

docs/reference/limits.md lists the limits. Input that exceeds one is rejected, never truncated.
"""

import re
from pathlib import Path
from typing import Any

from tooltune.errors import InputError, add_error_context

MAX_NESTING_DEPTH = 100
MAX_ROW_COUNT = 2_000_000
MAX_ROW_CHARACTERS = 5_000_000
MAX_ALIAS_CHARACTERS = 1_000_000
MAX_FILE_MEGABYTES = 2000
MAX_LINE_MEGABYTES = 100
MAX_YAML_MEGABYTES = 20
MAX_SYSTEM_PROMPT_MEGABYTES = 1
NESTING_ERROR = f"nested more than {MAX_NESTING_DEPTH} levels deep"

_MEGABYTE = 1_000_000
_JSON_ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
# Common causes of syntax errors in text that was pasted from a chat or a web page.
_SYNTAX_HINTS = {
    "```": "remove the Markdown fence",
    "\t": "use spaces, not tabs",
    "\xa0": "use a plain space, not a no-break space",
}


def read_bytes(path: Path, max_megabytes: int = MAX_FILE_MEGABYTES) -> bytearray:
    """Return the content of `path`.

    The limits are checked after each chunk, because a pipe or a device reports no size.

    Raises:
        InputError: The file is unreadable, exceeds `max_megabytes`, has too many JSON Lines rows,
            or has a line that is too long.
    """
    data, line_start, row_count = bytearray(), 0, 0
    with add_error_context(path):
        try:
            with path.open("rb") as file:
                file_size = path.stat().st_size
                while chunk := file.read(_MEGABYTE):
                    if (last_newline := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
                        line_start = len(data) + last_newline
                    row_count += chunk.count(b"\n{")
                    data += chunk
                    if max(file_size, len(data)) > max_megabytes * _MEGABYTE:
                        raise InputError(f"the file must be at most {max_megabytes:,} MB")
                    check_row_count(row_count)
                    is_line_too_long = len(data) - line_start > MAX_LINE_MEGABYTES * _MEGABYTE
                    # An entire dataset may be one JSON array on one line.
                    if is_line_too_long and not _JSON_ARRAY_START.match(data):
                        raise InputError(f"a line is longer than {MAX_LINE_MEGABYTES} MB")
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
    return data


def read_text(path: Path, max_megabytes: int = MAX_FILE_MEGABYTES) -> str:
    """Return the UTF-8 text of `path`, without a byte order mark and with LF line endings.

    Raises:
        InputError: `read_bytes` rejects the file under `max_megabytes`, or it is blank or not
            UTF-8.
    """
    try:
        text = read_bytes(path, max_megabytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_system_prompt(path: Path) -> str:
    """Return the text of `path`, as `read_text` does, under the size limit for system prompts."""
    return read_text(path, MAX_SYSTEM_PROMPT_MEGABYTES)


def check_row_count(row_count: int) -> None:
    """Raise InputError if `row_count` exceeds `MAX_ROW_COUNT`."""
    if row_count > MAX_ROW_COUNT:
        raise InputError(f"more than {MAX_ROW_COUNT:,} rows; use a sample of them")


def check_row_length(character_count: int) -> None:
    """Raise InputError if `character_count` exceeds `MAX_ROW_CHARACTERS`."""
    if character_count > MAX_ROW_CHARACTERS:
        raise InputError(f"a row is longer than {MAX_ROW_CHARACTERS:,} characters")


def check_nesting(value: Any) -> None:
    """Raise InputError if the lists and dicts in `value` nest deeper than `MAX_NESTING_DEPTH`."""
    level = [value]
    for _ in range(MAX_NESTING_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
        ]
    raise InputError(NESTING_ERROR)


def get_syntax_hint(text: str, position: int) -> str:
    """Return a suffix for the message of a syntax error at `position` in `text`, or ""."""
    return "".join(
        f"; {hint}" for prefix, hint in _SYNTAX_HINTS.items() if text.startswith(prefix, position)
    )
