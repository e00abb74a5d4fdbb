"""The core data types: `Tool` (a function definition) and `Call` (a tool call)."""

import re
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jsonschema.protocols import Validator
from referencing import Registry

from tooltune.errors import InputError
from tooltune.storage.json_io import to_json
from tooltune.tools.schema.check import check_schema
from tooltune.tools.schema.metaschema import KEYWORDS
from tooltune.tools.schema.timeout import TimeoutValidator
from tooltune.tools.schema.traversal import (
    Schema,
    flatten_schema,
    get_schema_type,
    iterate_branches,
)

TOOL_NAME_PATTERN = re.compile(r"[\w$][\w$.:/@-]*")
"""The names that every call format can render without quoting."""
ISO_DATE_PATTERN = re.compile(r"YYYY-MM-DD|ISO[ -]?8601|RFC ?3339|\d{4}-\d\d-\d\d", re.I)
"""Text in a schema which indicates that a parameter takes an ISO 8601 date."""
_DATE_FORMAT_PATTERN = re.compile(r'"format": "date(-time)?"|(?i:DD[-/.]?MM|MM[-/.]?DD)')


@dataclass(frozen=True)
class Call:
    """A tool call.

    Attributes:
        name: The name of the called tool.
        arguments: The JSON value of each argument, by parameter name.
        id: The id that a tool message refers to. It is ignored in comparisons.
    """

    name: str
    arguments: dict[str, Any]
    id: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Tool:
    """A function that a model can call. `load_tools` creates and checks these.

    Attributes:
        name: The function name.
        description: What the function does; may be empty.
        parameters: A JSON Schema 2020-12 of type `object`.
        read_output_schema: Returns the unchecked schema of the function's result, which is never
            part of a prompt. Use it through `load_output_schema`.
    """

    name: str
    description: str
    parameters: Schema
    read_output_schema: Callable[[], Any] | None = field(default=None, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        # jsonschema's validator classes cannot be pickled. It is rebuilt on demand.
        return {name: value for name, value in vars(self).items() if name != "validator"}

    @cached_property
    def declared_properties(self) -> dict[str, Schema | bool]:
        """The schema of each top-level parameter, combined over all branches of `parameters`."""
        options: dict[str, list[Schema | bool]] = {}
        for branch in iterate_branches(self.parameters, self.parameters):
            for name, schema in branch.get("properties", {}).items():
                if schema not in options.setdefault(name, []):
                    options[name].append(schema)
        return {
            name: schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
            for name, schemas in options.items()
        }

    @cached_property
    def properties(self) -> dict[str, Schema]:
        """The flattened schema of each top-level parameter."""
        return self.get_fields({"properties": self.declared_properties})

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The names of the parameters that every branch of `parameters` requires."""
        branches = iterate_branches(self.parameters, self.parameters)
        required_lists = [branch.get("required", ()) for branch in branches]
        return tuple(
            name
            for name in next(iter(required_lists), ())
            if all(name in required for required in required_lists)
        )

    @cached_property
    def validator(self) -> Validator:
        """A jsonschema validator for `parameters`, with a timeout."""
        # An empty registry, because the default one would fetch remote references.
        validator: Validator = TimeoutValidator(self.parameters, registry=Registry())
        return validator

    def get_fields(self, schema: Schema) -> dict[str, Schema]:
        """Return the flattened schemas of the members of `schema`, a subschema of `parameters`.

        The keys are an object's property names, or a tuple's indices as strings.
        """
        fields = schema.get("properties") or dict(enumerate(schema.get("prefixItems", ())))
        return {str(name): flatten_schema(child, self.parameters) for name, child in fields.items()}

    def format_signature(self) -> str:
        """Return a one-line signature such as `book(city, seats?)`, where `?` means optional."""
        names = (name if name in self.required else f"{name}?" for name in self.properties)
        return f"{self.name}({', '.join(names)})"

    def to_openai(self) -> dict[str, Any]:
        """Return the tool as an entry of an OpenAI Chat Completions `tools` array."""
        description = {"description": self.description} if self.description else {}
        function = {"name": self.name, **description, "parameters": self.parameters}
        return {"type": "function", "function": function}


def check_tool(tool: Tool) -> None:
    """Raise `InputError` unless `tool` has a valid name and a valid schema of type `object`."""
    if not TOOL_NAME_PATTERN.fullmatch(tool.name):
        raise InputError("a name may contain only letters, digits and _ - . : / @ $")
    if not isinstance(tool.parameters, dict) or not tool.parameters.keys() & KEYWORDS:
        raise InputError(f"parameters: expected a JSON Schema, not {reprlib.repr(tool.parameters)}")
    check_schema(tool.parameters)
    if get_schema_type(flatten_schema(tool.parameters, tool.parameters)) != "object":
        raise InputError('parameters must be a JSON Schema of type "object"')
    if "" in tool.properties:
        raise InputError("a parameter name is empty")


def requires_current_date(tools: Iterable[Tool]) -> bool:
    """Return whether any of `tools` takes a formatted date, so that "tomorrow" is converted."""
    schemas = to_json([tool.parameters for tool in tools])
    return bool(ISO_DATE_PATTERN.search(schemas) or _DATE_FORMAT_PATTERN.search(schemas))
