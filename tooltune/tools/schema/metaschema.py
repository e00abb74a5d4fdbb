"""Validation of a schema's keywords against the JSON Schema 2020-12 metaschema.

jsonschema's `check_schema` evaluates all seven vocabularies at every level, which takes
milliseconds per tool. Here each keyword is validated against its own rule only, with a cache.
"""

import json
import reprlib
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urljoin

from jsonschema import Draft202012Validator
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

from tooltune.errors import InputError
from tooltune.tools.schema.patterns import get_pattern_error
from tooltune.tools.schema.traversal import (
    SCHEMA_LIST_KEYWORDS,
    SCHEMA_MAP_KEYWORDS,
    SINGLE_SCHEMA_KEYWORDS,
    Schema,
)

_METASCHEMA = Draft202012Validator.META_SCHEMA
_VOCABULARY_URIS = [
    _METASCHEMA["$id"],
    *(urljoin(_METASCHEMA["$id"], vocabulary["$ref"]) for vocabulary in _METASCHEMA["allOf"]),
]
_KEYWORD_URIS = {
    keyword: f"{uri}#/properties/{keyword}"
    for uri in _VOCABULARY_URIS
    for keyword in REGISTRY.contents(uri)["properties"]
}
KEYWORDS = frozenset(_KEYWORD_URIS)
_MAX_SIZE_LOWER_BOUND = 10_000


def check_keywords(schema: Schema) -> None:
    """Raise `InputError` if a keyword of `schema` has an invalid value. It does not recurse."""
    for keyword, value in schema.items():
        if error := _get_keyword_error(keyword, value):
            raise InputError(f"{keyword}: {error}")


def _get_keyword_error(keyword: str, value: Any) -> str | None:
    if keyword in SCHEMA_LIST_KEYWORDS:
        return None if value and isinstance(value, list) else "expected a list of schemas"
    if keyword in SCHEMA_MAP_KEYWORDS:
        if not isinstance(value, dict):
            return "expected a mapping from names to schemas"
        patterns = value if keyword == "patternProperties" else ()
        errors = (_get_keyword_error("pattern", pattern) for pattern in patterns)
        return next(filter(None, errors), None)
    if keyword in SINGLE_SCHEMA_KEYWORDS or keyword not in KEYWORDS:
        return None
    if keyword in ("title", "description") and isinstance(value, str):
        return None
    return _get_metaschema_error(keyword, json.dumps(value))


@lru_cache(maxsize=4096)
def _get_metaschema_error(keyword: str, value_json: str) -> str | None:
    value = json.loads(value_json)
    error = next(_get_keyword_validator(keyword).iter_errors(value), None)
    if error:
        return f"{reprlib.repr(value)} is not a known type" if keyword == "type" else error.message
    if keyword in ("minLength", "minItems", "minProperties") and value > _MAX_SIZE_LOWER_BOUND:
        return f"may be at most {_MAX_SIZE_LOWER_BOUND:,}"
    return get_pattern_error(value) if keyword == "pattern" else None


@cache
def _get_keyword_validator(keyword: str) -> Draft202012Validator:
    return Draft202012Validator({"$ref": _KEYWORD_URIS[keyword]}, registry=REGISTRY)
