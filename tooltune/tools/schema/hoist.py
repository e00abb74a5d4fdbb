"""Making a schema self-contained by copying the targets of its `$ref`s into its own `$defs`."""

import re
from itertools import count
from typing import Any
from urllib.parse import unquote

from tooltune.tools.schema.traversal import Schema, map_child_schemas, resolve_reference

# OpenAPI keywords that do not affect validation.
_DOCUMENTATION_KEYWORDS = ("xml", "externalDocs", "discriminator")


def hoist_references(
    schema: Schema, document: dict[str, Any], max_definitions: int | None = None
) -> Schema:
    """Return a copy of `schema` whose `$defs` contain the definitions that it reaches.

    Args:
        schema: A schema whose references point into `document`.
        document: The enclosing document, such as an OpenAPI specification.
        max_definitions: How many definitions to copy, in breadth-first order. A reference to any
            other becomes the empty schema, which accepts every value.

    Raises:
        InputError: If a reference is remote or unresolvable.
    """
    references: list[str] = []
    used_names: set[str] = set()
    local_names: dict[str, str] = {}

    def localize_references(subschema: Any) -> Any:
        if not isinstance(subschema, dict):
            return subschema
        subschema = {
            key: value
            for key, value in subschema.items()
            if key not in _DOCUMENTATION_KEYWORDS and not str(key).startswith("x-")
        }
        if isinstance(reference := subschema.get("$ref"), str):
            if reference not in local_names:
                if len(local_names) == max_definitions:
                    return {}
                local_names[reference] = _make_unique_name(reference, used_names)
                used_names.add(local_names[reference])
                references.append(reference)
            subschema["$ref"] = f"#/$defs/{local_names[reference]}"
        return map_child_schemas(subschema, localize_references)

    result: Schema = localize_references(schema)
    # `references` is a work queue: localizing a definition appends its own references.
    for reference in references:
        definition = localize_references(resolve_reference(reference, document))
        result.setdefault("$defs", {})[local_names[reference]] = definition
    return result


def _make_unique_name(reference: str, used_names: set[str]) -> str:
    stem = re.sub(r"[^\w.-]", "_", unquote(reference.rpartition("/")[2]))
    candidates = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in candidates if name not in used_names)
