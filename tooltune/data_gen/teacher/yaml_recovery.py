"""YAML parsing with error recovery, so that one syntax error does not discard a teacher's reply."""

import re
from typing import Any

from tooltune.data_gen.phrasebook import strip_code_fences
from tooltune.data_gen.teacher.issues import IssueType, ValidationIssue, abbreviate_repr
from tooltune.errors import InputError
from tooltune.storage.yaml_io import parse_yaml

_MAX_SYNTAX_ERRORS = 50


def parse_yaml_with_recovery(text: str) -> tuple[Any, list[ValidationIssue]]:
    """Parse YAML, skipping each entry that has a syntax error. Parsing stops after 50 errors.

    Args:
        text: YAML, optionally in a Markdown code fence with prose around it.

    Returns:
        The data without the skipped entries, and an issue for each of them.
    """
    lines = strip_code_fences(text).split("\n")
    issues: list[ValidationIssue] = []
    while True:
        data, valid_line_count, error = _parse_longest_prefix(lines)
        if error is None:
            return data, issues
        line_number, line = valid_line_count + 1, lines[valid_line_count].strip()
        path = (f"the entry on line {line_number}, {abbreviate_repr(line)}",)
        issues.append(ValidationIssue(path, IssueType.INVALID_YAML, error))
        if len(issues) == _MAX_SYNTAX_ERRORS:
            path, message = (
                (f"after line {line_number}",),
                "too many YAML syntax errors; parsing stopped",
            )
            return data, [*issues, ValidationIssue(path, IssueType.INVALID_YAML, message)]
        _blank_entry(lines, valid_line_count)


def _parse_longest_prefix(lines: list[str]) -> tuple[Any, int, str | None]:
    """Return the data of the longest valid prefix, its line count, and the first error.

    The parser reports an unclosed quote or bracket several lines after it opens, so the line
    number in the error is only an upper bound.
    """
    line_count, first_error = len(lines), None
    while True:
        try:
            return parse_yaml("\n".join(lines[:line_count])), line_count, first_error
        except InputError as error:
            first_error = first_error or str(error)
            match = re.match(r"line (\d+)", str(error))
            line_count = min(line_count, int(match[1]) if match else line_count) - 1


def _blank_entry(lines: list[str], start_index: int) -> None:
    """Blank a line and the lines nested under it, which preserves later line numbers."""
    indent, lines[start_index] = _measure_indent(lines[start_index]), ""
    for index in range(start_index + 1, len(lines)):
        if lines[index].strip() and _measure_indent(lines[index]) <= indent:
            break
        lines[index] = ""


def _measure_indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())
