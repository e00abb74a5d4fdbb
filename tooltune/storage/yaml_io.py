"""Read and write YAML with PyYAML (libyaml), restricted to the scalars that JSON has.

As in YAML 1.2, `no`, `on`, `12:30` and dates are strings, and `1e-3` is a number. Unlike in the
YAML 1.2 core schema, `08540`, `0o7` and every mapping key are strings too. Stored phrasebooks have
such values unquoted, so a core-schema library would change them (`08540` to 8540).
"""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from tooltune.errors import InputError, add_error_context
from tooltune.storage.limits import (
    MAX_ALIAS_CHARACTERS,
    MAX_NESTING_DEPTH,
    MAX_YAML_MEGABYTES,
    NESTING_ERROR,
    get_syntax_hint,
    read_text,
)

# The tag, the possible first characters and the pattern of each plain scalar that is not a string.
_IMPLICIT_RESOLVERS = (
    ("null", [*"~nN", ""], r"~|null|Null|NULL|"),
    ("bool", [*"tTfF"], r"true|True|TRUE|false|False|FALSE"),
    ("int", [*"-+0123456789"], r"[-+]?(0|[1-9][0-9]*)"),
    ("float", [*"-+.0123456789"], r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?"),
    ("merge", ["<"], r"<<"),
)
_UNLIMITED_LINE_WIDTH = 1 << 20


def _add_implicit_resolvers[Resolver: yaml.resolver.BaseResolver](
    cls: type[Resolver],
) -> type[Resolver]:
    for tag, first_characters, pattern in _IMPLICIT_RESOLVERS:
        cls.add_implicit_resolver(
            f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"), first_characters
        )
    return cls


@_add_implicit_resolvers
class _JsonScalarLoader(yaml.CSafeLoader):
    """Replaces the YAML 1.1 resolvers, reads keys as strings, and rejects duplicate keys."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen_keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen_keys:
                    raise InputError(f"line {key.start_mark.line + 1}: duplicate key {key.value!r}")
                seen_keys.add(key.value)
                if key.value != "<<":
                    key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


@_add_implicit_resolvers
class _QuotingDumper(yaml.CSafeDumper):
    """Quotes strings that YAML 1.1 or `_JsonScalarLoader` would read as another type."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def parse_yaml(text: str) -> Any:
    """Return the value of the single YAML document in `text`, or None if it is empty.

    Raises:
        InputError: The text has a syntax error or a duplicate key, or exceeds the limit on nesting
            or alias expansion. The message starts with "line N" if the location is known.
    """
    try:
        _check_expansion_limits(text)
        return yaml.load(text, _JsonScalarLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        location = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        cause += get_syntax_hint(text, mark.index) if mark else ""
        raise InputError(f"{location}not valid YAML: {cause}") from None
    except InputError:
        raise
    # PyYAML raises the last three if a value does not match its explicit tag.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"not valid YAML: {str(error).splitlines()[0]}") from None


def read_yaml(path: Path) -> Any:
    """Return the value in the file `path`. Raises InputError as `read_text` and `parse_yaml` do."""
    text = read_text(path, MAX_YAML_MEGABYTES)
    with add_error_context(path):
        return parse_yaml(text)


def to_yaml(value: Any) -> str:
    """Serialize `value` in block style, in its key order, without aliases or line wrapping."""
    return yaml.dump(
        value,
        Dumper=_QuotingDumper,
        allow_unicode=True,
        sort_keys=False,
        width=_UNLIMITED_LINE_WIDTH,
    )


def _check_expansion_limits(text: str) -> None:
    """Check nesting depth and alias expansion on the event stream, before any node is built.

    Loading overflows the C stack on deep nesting, and nested aliases expand exponentially.
    """
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    total_size = aliased_size = 0
    for event in yaml.parse(text, _JsonScalarLoader):
        error = None
        if isinstance(event, yaml.ScalarEvent):
            anchor_sizes[event.anchor] = len(event.value) + 1
            total_size += anchor_sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total_size))
            total_size += 1
            if len(open_collections) > MAX_NESTING_DEPTH:
                error = NESTING_ERROR
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_at_start = open_collections.pop()
            anchor_sizes[anchor] = total_size - size_at_start
        elif isinstance(event, yaml.AliasEvent):
            total_size += anchor_sizes.get(event.anchor, 0)
            aliased_size += anchor_sizes.get(event.anchor, 0)
            if any(anchor == event.anchor for anchor, _ in open_collections):
                error = f"the alias *{event.anchor} is inside its own anchor"
            elif aliased_size > MAX_ALIAS_CHARACTERS:
                error = f"aliases expand to more than {MAX_ALIAS_CHARACTERS:,} characters"
        if error and event.start_mark:
            raise InputError(f"line {event.start_mark.line + 1}: {error}")
