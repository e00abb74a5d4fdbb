"""A reimplementation of BFCL's AST checker and relevance check.

Its rules differ from those of `tooltune.tools.matching`. Upstream's quirks are reproduced on
purpose: a differential test compares the results with the upstream checker on every case.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tooltune.eval.bfcl.dataset import BfclEntry
from tooltune.tools.matching import ExpectedCall
from tooltune.tools.schema.traversal import Schema
from tooltune.tools.tool import Call

_OPTIONAL_MARKER = ""
_PYTHON_TYPES: dict[str, type] = {
    **dict.fromkeys(("string", "any"), str),
    **dict.fromkeys(("array", "tuple"), list),
    **{"integer": int, "float": float, "boolean": bool, "dict": dict},
}
_NORMALIZATION_TABLE = str.maketrans("'", '"', " ,./-_*^")


def is_correct(entry: BfclEntry, calls: Sequence[Call]) -> bool:
    """Return whether BFCL accepts `calls` for `entry`.

    An unparsable reply has no calls, so it is correct if no call is expected.
    """
    if entry.expected is None:
        return bool(calls)
    if len(calls) != len(entry.expected):
        return False
    schemas = {function["name"]: function["parameters"] for function in entry.functions}
    unmatched = list(calls)
    # Matching is greedy: each expected call takes the first match, even if a later one needs it.
    for expected in entry.expected:
        for index, call in enumerate(unmatched):
            if _matches_call(call, expected, schemas[expected.name]):
                del unmatched[index]
                break
        else:
            return False
    return True


def _matches_call(call: Call, expected: ExpectedCall, schema: Schema) -> bool:
    arguments, properties = call.arguments, schema["properties"]
    return (
        call.name == expected.name
        and arguments.keys() >= {*schema["required"], *_get_required_names(expected.arguments)}
        and arguments.keys() <= properties.keys() & expected.arguments.keys()
        and all(
            _matches_argument(value, expected.arguments[name], properties[name])
            for name, value in arguments.items()
        )
    )


def _matches_argument(value: Any, options: list[Any], schema: Schema) -> bool:
    declared_type, option_type = _PYTHON_TYPES[schema["type"]], _infer_option_type(options)
    item_type = _PYTHON_TYPES[schema["items"]["type"]] if declared_type is list else None
    if declared_type is float and type(value) is int:
        with suppress(OverflowError):
            value = float(value)
    if type(value) not in (declared_type, option_type):
        return False
    if (
        item_type
        and type(value) is list
        and not any(_matches_item_types(value, item_type, option) for option in options)
    ):
        return False
    # Ground truth of another type than declared, such as a variable name, is compared literally.
    if option_type not in (None, declared_type):
        return value in options
    if declared_type is dict:
        return any(_matches_dict(value, option) for option in options)
    if declared_type is list:
        matches_item = _matches_dict if item_type is dict else _matches_scalar
        # Upstream treats the optional marker as a sequence too, so an empty list matches it.
        return any(
            len(option) == len(value) and all(map(matches_item, value, option))
            for option in options
            if isinstance(option, list | str)
        )
    return any(_matches_scalar(value, option) for option in options)


def _infer_option_type(options: list[Any]) -> type | None:
    return next((type(option) for option in options if option != _OPTIONAL_MARKER), None)


def _matches_item_types(items: list[Any], declared_type: type, option: Any) -> bool:
    if not isinstance(option, list):
        return True
    return {*map(type, items)} <= {declared_type, _infer_option_type(option)}


def _matches_dict(value: Any, fields: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(fields, dict)
        and _get_required_names(fields) <= value.keys() <= fields.keys()
        and all(
            any(_matches_scalar(value[name], option) for option in fields[name]) for name in value
        )
    )


def _get_required_names(fields: dict[str, list[Any]]) -> set[str]:
    return {name for name, options in fields.items() if _OPTIONAL_MARKER not in options}


def _matches_scalar(value: Any, option: Any) -> bool:
    if isinstance(value, str) and isinstance(option, str):
        return _normalize_string(value) == _normalize_string(option)
    return bool(value == option)


def _normalize_string(text: str) -> str:
    return text.translate(_NORMALIZATION_TABLE).lower()
