"""Schema validation of sampled calls, cached per argument value where the schema allows it."""

from typing import Any

from tooltune.errors import add_error_context
from tooltune.tools.tool import Tool
from tooltune.tools.validation import coerce_arguments, is_valid_value, validate_arguments

_ANNOTATION_KEYWORDS = {
    "title",
    "description",
    "examples",
    "example",
    "default",
    "format",
    "$schema",
}
# In a schema with only these keywords, no property constrains another.
_INDEPENDENT_KEYWORDS = _ANNOTATION_KEYWORDS | {
    "type",
    "properties",
    "required",
    "additionalProperties",
    "$defs",
}
_MAX_CACHED_VALUES = 50_000


class CachingCallValidator:
    """Coerces and validates the arguments of calls to `tool`, and caches the valid values."""

    def __init__(self, tool: Tool) -> None:
        self._tool, self._required = tool, set(tool.required)
        self._has_independent_properties = tool.parameters.keys() <= _INDEPENDENT_KEYWORDS
        self._free_text_names = {
            name
            for name, schema in tool.declared_properties.items()
            if isinstance(schema, dict)
            and schema.get("type") == "string"
            and schema.keys() <= _ANNOTATION_KEYWORDS | {"type"}
        }
        self._validators = {
            name: tool.validator.evolve(schema=schema)
            for name, schema in tool.declared_properties.items()
        }
        self._cache: dict[tuple[str, str], Any] = {}
        """The coerced form of each valid value, by parameter name and `repr` of the value."""

    def __call__(self, values: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
        """Return `values` coerced to the schema's types, and the validation error or None."""
        is_cacheable = self._has_independent_properties and self._required <= values.keys()
        if is_cacheable and (coerced := self._coerce_if_valid(values)) is not None:
            return coerced, None
        coerced = coerce_arguments(self._tool, values)
        with add_error_context(f"tool {self._tool.name!r}"):
            return coerced, validate_arguments(self._tool, coerced)

    def _coerce_if_valid(self, values: dict[str, Any]) -> dict[str, Any] | None:
        coerced = dict(values)
        for name, value in values.items():
            if name in self._free_text_names and isinstance(value, str):
                continue
            if (key := (name, repr(value))) in self._cache:
                coerced[name] = self._cache[key]
                continue
            coerced |= coerce_arguments(self._tool, {name: value})
            with add_error_context(f"tool {self._tool.name!r}"):
                validator = self._validators.get(name)
                if validator is None or not is_valid_value(validator, coerced[name]):
                    return None
            if len(self._cache) < _MAX_CACHED_VALUES:
                self._cache[key] = coerced[name]
        return coerced
