r"""The phrasebook's template language: its parser, compiler and random sampler.

`(a|b)` is a choice, `[a]` is optional, `<name>` samples from a named list, `{parameter}` is a slot
for an argument, `{}` is the slot of the template's own parameter, and `\` escapes one character.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from tooltune.errors import InputError, add_error_context, format_suggestion
from tooltune.storage.limits import MAX_NESTING_DEPTH

MAX_TEXT_LENGTH = 100_000
_MAX_SEGMENTS = 2000
_MAX_PARSE_DEPTH = 24
_TOKEN = re.compile(r"\\(.)|<([^<>]*)>|\{([^{}]*)\}|([][()|<>{}\\])|([^][()|<>{}\\]+)", re.DOTALL)
_METACHARACTER = re.compile(r"[][()|<>{}\\]")
_CLOSING_BRACKETS = {"(": ")", "[": "]"}

ValueGenerator = Callable[[Random], str]
"""A named list that is implemented as a function."""


@dataclass(frozen=True)
class Slot:
    """A placeholder for the argument `name` in a compiled template."""

    name: str


class ArgumentSpan(NamedTuple):
    """The text of the argument `name` in a rendered template. Typing noise must not alter it."""

    name: str
    text: str


Segment = str | ArgumentSpan
Alternative = Sequence["str | Slot | Template | ValueGenerator"]


class Template:
    """A compiled template: a random choice between alternatives, each a sequence of nodes.

    Args:
        alternatives: The sequences to choose from.
        prefer_slots: Whether to choose an alternative that fills a slot whenever one can. It is
            true for brackets, and false for lists, which may choose any entry.

    Attributes:
        slots: The names of all slots, including those of nested templates.

    Raises:
        InputError: The worst-case expansion is too deep or too long.
    """

    def __init__(self, alternatives: Sequence[Alternative], prefer_slots: bool) -> None:
        self._alternatives = alternatives
        self._prefer_slots = prefer_slots
        dynamic = [node for nodes in alternatives for node in nodes if type(node) is not str]
        children = [node for node in dynamic if type(node) is Template]
        own_slots = [node.name for node in dynamic if type(node) is Slot]
        self.slots: frozenset[str] = frozenset(own_slots).union(*[c.slots for c in children])
        self._literals: Sequence[Any] = () if dynamic else alternatives
        """The alternatives if all of them are literal text, for a fast path without recursion."""
        # Nested lists multiply in size, so the worst-case expansion is bounded before sampling.
        self._depth: int = 1 + max([child._depth for child in children], default=0)
        self._max_segments = self._max_length = 1
        for nodes in alternatives:
            segment_count = length = 0
            for node in nodes:
                if type(node) is Template:
                    segment_count += node._max_segments
                    length += node._max_length
                else:
                    segment_count += 1
                    length += len(node) if type(node) is str else 0
            self._max_segments = max(self._max_segments, segment_count)
            self._max_length = max(self._max_length, length)
        if self._depth > MAX_NESTING_DEPTH:
            raise InputError(f"list references exceed {MAX_NESTING_DEPTH} nesting levels")
        if self._max_segments > _MAX_SEGMENTS:
            raise InputError(f"a template expands to more than {_MAX_SEGMENTS} segments")
        if self._max_length > MAX_TEXT_LENGTH:
            raise InputError(f"a template expands to more than {MAX_TEXT_LENGTH:,} characters")
        self._candidates_by_slots: dict[frozenset[str], Sequence[Alternative]] = {}

    def can_render(self, names: Collection[str]) -> bool:
        """Return whether some expansion needs no arguments other than `names`."""
        return bool(self._get_candidates(names))

    def sample_segments(self, rng: Random, pending: dict[str, str]) -> list[Segment]:
        """Sample one expansion.

        Args:
            rng: The random generator.
            pending: The text of each argument that is not yet rendered, by name. The arguments
                that fill a slot are removed from it.

        Returns:
            Literal text, and an `ArgumentSpan` for each filled slot.
        """
        segments: list[Segment] = []
        self._expand(segments, rng, pending)
        return segments

    def sample_text(self, rng: Random) -> str:
        """Sample with `rng` an expansion that has no slots, and normalize its whitespace."""
        segments: list[Any] = []
        self._expand(segments, rng, {})
        return " ".join("".join(segments).split())

    def _expand(self, segments: list[Segment], rng: Random, pending: dict[str, str]) -> None:
        candidates = self._get_candidates(pending) if self.slots else self._alternatives
        # Indexing is several times faster than `rng.choice`, and this is the innermost loop.
        for node in candidates[int(rng.random() * len(candidates))] if candidates else ():
            if type(node) is str:
                segments.append(node)
            elif type(node) is Template:
                if literals := node._literals:
                    segments += literals[int(rng.random() * len(literals))]
                else:
                    node._expand(segments, rng, pending)
            elif callable(node):
                segments.append(node(rng))
            elif isinstance(node, Slot) and node.name in pending:
                segments.append(ArgumentSpan(node.name, pending.pop(node.name)))

    def _get_candidates(self, names: Collection[str]) -> Sequence[Alternative]:
        slots = self.slots.intersection(names)
        if (candidates := self._candidates_by_slots.get(slots)) is None:
            candidates = self._candidates_by_slots[slots] = self._find_candidates(slots)
        return candidates

    def _find_candidates(self, slots: frozenset[str]) -> list[Alternative]:
        """List the alternatives that need only `slots`, each repeated by its sampling weight."""
        renderable = [
            (nodes, len(own_slots))
            for nodes in self._alternatives
            if (own_slots := {node.name for node in nodes if type(node) is Slot}) <= slots
            and all(n.can_render(slots) for n in nodes if type(n) is Template and n.slots)
        ]
        if self._prefer_slots:
            with_slots = [nodes for nodes, slot_count in renderable if slot_count]
            return with_slots or [nodes for nodes, _ in renderable]
        # An alternative with more slots applies to fewer calls, so it gets more weight in those.
        return [nodes for nodes, slot_count in renderable for _ in range(2 ** min(slot_count, 4))]


class TemplateCompiler:
    """Compiles template strings, and resolves `<name>` in `lists` and then in `parent`."""

    def __init__(
        self,
        lists: Mapping[str, Sequence[str] | ValueGenerator],
        parent: "TemplateCompiler | None" = None,
    ) -> None:
        self._lists = lists
        self._parent = parent
        self._compiled_lists: dict[str, Template | ValueGenerator] = {}
        self._list_stack: list[str] = []

    def compile(self, templates: Sequence[str], default_slot: str = "") -> Template:
        """Compile a random choice between template strings.

        Args:
            templates: The template strings.
            default_slot: The name of the parameter that `{}` stands for.

        Raises:
            InputError: A template has a syntax error, references an unknown or cyclic list, or
                exceeds a size limit.
        """
        alternatives: list[Alternative] = []
        for template in templates:
            if not _METACHARACTER.search(template):
                alternatives.append([template])
                continue
            with add_error_context(f"template {template[:60]!r}"):
                parsed = self._parse_alternatives(_TOKEN.finditer(template), "", default_slot, 0)
            alternatives.append(
                parsed[0] if len(parsed) == 1 else [Template(parsed, prefer_slots=True)]
            )
        only_node = alternatives[0][0] if [*map(len, alternatives)] == [1] else None
        if isinstance(only_node, Template):
            return only_node
        return Template(alternatives, prefer_slots=False)

    def has_list(self, name: str) -> bool:
        """Return whether this compiler or an ancestor defines the list `name`."""
        return name in self._lists or bool(self._parent and self._parent.has_list(name))

    def _parse_alternatives(
        self, tokens: Iterator[re.Match[str]], closing_bracket: str, default_slot: str, depth: int
    ) -> list[list["str | Slot | Template | ValueGenerator"]]:
        if depth + len(self._list_stack) > _MAX_PARSE_DEPTH:
            raise InputError(f"brackets and lists exceed {_MAX_PARSE_DEPTH} nesting levels")
        alternatives: list[list[str | Slot | Template | ValueGenerator]] = [[]]
        for token in tokens:
            escaped, list_name, slot, symbol, text = token.groups()
            if symbol == closing_bracket:
                return alternatives
            if symbol == "|":
                alternatives.append([])
            elif symbol in _CLOSING_BRACKETS:
                closing = _CLOSING_BRACKETS[symbol]
                nested = self._parse_alternatives(tokens, closing, default_slot, depth + 1)
                empty: list[list[str]] = [[]] * len(nested) if symbol == "[" else []
                alternatives[-1].append(Template([*nested, *empty], prefer_slots=True))
            elif symbol:
                raise InputError(f"unexpected {symbol!r}; escape it as \\{symbol}")
            elif list_name is not None:
                alternatives[-1].append(self._resolve_list(list_name))
            elif slot is not None:
                alternatives[-1].append(Slot(slot or default_slot))
            else:
                alternatives[-1].append(escaped or text)
        if closing_bracket:
            raise InputError(f"{closing_bracket!r} is missing")
        return alternatives

    def _resolve_list(self, name: str) -> Template | ValueGenerator:
        if name not in self._lists:
            if self._parent:
                return self._parent._resolve_list(name)
            raise InputError(f"no list is named <{name}>{format_suggestion(name, self._lists)}")
        if name in self._list_stack:
            raise InputError(f"the list <{name}> has a cyclic reference")
        if name not in self._compiled_lists:
            entries = self._lists[name]
            self._list_stack.append(name)
            self._compiled_lists[name] = entries if callable(entries) else self.compile(entries)
            self._list_stack.pop()
        return self._compiled_lists[name]


def join_segments(segments: Sequence[Segment]) -> str:
    """Concatenate `segments`, and normalize the whitespace."""
    return " ".join("".join([s if isinstance(s, str) else s.text for s in segments]).split())


def escape_template(text: str) -> str:
    """Return a template string that renders `text` literally."""
    return _METACHARACTER.sub(r"\\\g<0>", text)


def build_alternation(options: Iterable[str]) -> str:
    """Return a template string that renders one of the literal strings in `options`."""
    escaped = [escape_template(option) for option in options]
    return escaped[0] if len(set(escaped)) == 1 else f"({'|'.join(escaped)})"


def fill_placeholders(templates: Iterable[str], **replacements: str) -> tuple[str, ...]:
    """Substitute `replacements` for the upper-case placeholders in a lexicon's `templates`."""
    placeholder = re.compile(rf"\b({'|'.join(replacements)})\b", re.ASCII)
    return tuple(
        " ".join(placeholder.sub(lambda match: replacements[match[0]], template).split())
        for template in templates
    )
