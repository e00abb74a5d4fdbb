"""Lint warnings for tool definitions that reduce a small model's accuracy, and prompt size.

Token counts are estimated without a tokenizer, by a heuristic fitted to SmolLM2's. Larger
vocabularies need fewer tokens, especially for text that is not English.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from inflection import underscore

from tooltune.storage.json_io import to_json
from tooltune.tools.schema.traversal import (
    Schema,
    get_enum_values,
    get_item_schema,
    get_schema_type,
    iterate_subschemas,
)
from tooltune.tools.tool import Tool

_JACCARD_THRESHOLD = 0.75
_LONG_PROMPT_TOKENS = 2000
_MAX_LISTED_NAMES = 6
_STOP_WORDS = frozenset("a an the of for to in on from with by and or this that its".split())
_EXAMPLE_PATTERN = re.compile(r"e\.g\.|\bexamples?\b|such as|\blike\b|\bformat\b|[\"`]|'\S+'", re.I)
_EXAMPLE_KEYWORDS = ("example", "examples", "format", "pattern")
_ASCII_TOKEN_PATTERN = re.compile(r"[A-Z]?[a-z]{1,10}|[A-Z]{1,3}|[0-9_\n]|[!-/:-@\[-^`{-~]{1,3}")
_TOKENS_PER_NON_ASCII_BYTE = 0.9


def lint_tools(tools: Sequence[Tool]) -> list[str]:
    """Return one line for each kind of problem in `tools`, then one with the prompt size."""
    parameters = [
        (f"{tool.name}.{name}", schema, get_item_schema(schema, tool.parameters))
        for tool in tools
        for name, schema in tool.properties.items()
    ]
    findings = {
        "Tools with no description (requests are generated from it)": [
            tool.name for tool in tools if not tool.description.strip()
        ],
        "Parameters with no description": [
            name
            for name, schema, item_schema in parameters
            if not schema.get("description") and not get_enum_values(item_schema)
        ],
        "Tools with similar descriptions (state when to use each)": list(
            _find_similar_tools(tools)
        ),
        'Free text with no example (add "examples" or an "enum")': [
            name
            for name, schema, item_schema in parameters
            if _is_text_without_example(schema, item_schema)
        ],
    }
    lines = [f"{heading}: {_format_names(names)}" for heading, names in findings.items() if names]
    return [*lines, _format_prompt_size(tools)]


def _find_similar_tools(tools: Sequence[Tool]) -> Iterator[str]:
    description_words = {tool.name: _extract_words(tool.description) for tool in tools}
    all_words = {
        tool.name: _extract_words(f"{underscore(tool.name)} {tool.description}") for tool in tools
    }
    for (first, first_words), (second, second_words) in combinations(all_words.items(), 2):
        has_same_description = description_words[first] == description_words[second] != set()
        shared_count, total_count = len(first_words & second_words), len(first_words | second_words)
        if has_same_description or shared_count >= _JACCARD_THRESHOLD * total_count > 0:
            yield f"{first} and {second}"


def _extract_words(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.lower())) - _STOP_WORDS
    return {word.removesuffix("s") for word in words}


def _is_text_without_example(schema: Schema, item_schema: Schema) -> bool:
    return (
        get_schema_type(item_schema) == "string"
        and not get_enum_values(item_schema)
        and not any(schema.get(key) or item_schema.get(key) for key in _EXAMPLE_KEYWORDS)
        and not _EXAMPLE_PATTERN.search(schema.get("description", ""))
    )


def _format_names(names: list[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f", and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def _format_prompt_size(tools: Sequence[Tool]) -> str:
    signature_tokens, json_tokens = estimate_signature_tokens(tools), estimate_json_tokens(tools)
    line = (
        f"Prompt size: about {_format_estimate(signature_tokens)} tokens as signatures, "
        f"{_format_estimate(json_tokens)} as JSON"
    )
    if signature_tokens > _LONG_PROMPT_TOKENS:
        line += "; select fewer tools with --only to shorten it"
    return line


def _format_estimate(token_count: int) -> str:
    """Round to two significant figures, which is the precision of the estimate."""
    return f"{round(token_count, 2 - len(str(token_count))):,}"


def estimate_json_tokens(tools: Sequence[Tool]) -> int:
    """Return the approximate token count of `tools` listed as full JSON schemas."""
    return _estimate_tokens("\n".join(to_json(tool.to_openai()) for tool in tools))


def estimate_signature_tokens(tools: Sequence[Tool]) -> int:
    """Return the approximate token count of `tools` listed as signatures."""
    lines = (
        f"{tool.name}({' '.join(_iterate_signature_words(tool.parameters))}) - {tool.description}"
        for tool in tools
    )
    return _estimate_tokens("\n".join(lines))


def _iterate_signature_words(parameters: Schema) -> Iterator[str]:
    """Yield the names, types and enum values that a signature contains, in arbitrary order."""
    for _, schema in iterate_subschemas(parameters):
        yield from (
            f"{name}," for name in (*schema.get("properties", ()), *schema.get("$defs", ()))
        )
        if "enum" in schema:
            yield from (f"| {member}" for member in schema["enum"])
        elif "$ref" in schema:
            yield f": {schema['$ref'].rpartition('/')[2]}"
        elif schema is not parameters and schema.get("type", "string") != "string":
            yield ": type"


def _estimate_tokens(text: str) -> int:
    non_ascii_bytes = len(text.encode()) - len(text.encode("ascii", "ignore"))
    ascii_tokens = len(_ASCII_TOKEN_PATTERN.findall(text))
    return round(ascii_tokens + non_ascii_bytes * _TOKENS_PER_NON_ASCII_BYTE)
