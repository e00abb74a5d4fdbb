"""Wording each parameter of a tool."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tooltune.data_gen.languages.descriptions import extract_closed_set
from tooltune.data_gen.languages.english import lexicon
from tooltune.data_gen.languages.english.flags import list_false_words, list_true_words, write_flag
from tooltune.data_gen.languages.english.formatting import spell_number
from tooltune.data_gen.languages.english.labels import list_labels
from tooltune.data_gen.languages.english.options import option_words
from tooltune.data_gen.languages.english.parameter_analysis import PLACES, ParameterAnalysis
from tooltune.data_gen.languages.english.sources import is_orderable, make_orderable, open_values
from tooltune.data_gen.languages.english.tool_intent import ToolIntent
from tooltune.data_gen.languages.english.words import name_words, plural, singular, synonyms
from tooltune.data_gen.phrasebook import ParameterEntry, ValueEntry
from tooltune.data_gen.schema_expansion import MAX_FIELD_DEPTH, MAX_OPTIONAL_FIELD_DEPTH
from tooltune.data_gen.templates import build_alternation, escape_template, fill_placeholders
from tooltune.tools.schema.traversal import Schema, get_item_schema
from tooltune.tools.tool import Tool

_MAX_OFFERED_OPTIONS = 4
_PAIRING = re.compile(r"correspond|same (length|order)|대응|같은 (순서|길이)", re.I)
_ENDS, _CONVERTED = {"from", "to", "source", "target"}, {"currency", "language", "unit"}
_EARLIER = {
    "start",
    "from",
    "min",
    "minimum",
    "in",
    "checkin",
    "begin",
    "since",
    "departure",
    "after",
    "pickup",
}
_LATER = {
    "end",
    "to",
    "max",
    "maximum",
    "out",
    "checkout",
    "until",
    "return",
    "before",
    "dropoff",
    "finish",
}
_SIMILAR_PREPOSITIONS = {"to": "(to|to|to|on|in|into|onto)", "in": "(in|in|in|in|from)"}
# How many optional arguments a request gives, on average.
_USUAL_DETAILS, _MAX_CHANCE = 2.3, 0.5
_TEMPORAL_ROLES = ("date", "time", "moment")
_ACTION_LABELS = ("action", "method", "operation")


def read_meanings(schemas: dict[str, Schema], tool: Tool) -> list[ParameterAnalysis]:
    meanings = []
    texts = {
        name: f"{' '.join(name_words(name))} {schema.get('description') or ''}".lower()
        for name, schema in schemas.items()
    }
    # Only these are searched, and joining all texts for each parameter would be quadratic.
    texts = {name: text for name, text in texts.items() if "currency" in text or "cents" in text}
    for name, schema in schemas.items():
        item = get_item_schema(schema, tool.parameters)
        examples = {"examples": schema["examples"]} if "examples" in schema else {}
        description = str(schema.get("description") or "")
        reference = re.search(r"same format as (?:the )?['\"`]?(\w+)", description, re.I)
        if reference and reference[1] in schemas:
            description += f". {schemas[reference[1]].get('description') or ''}"
        # A bare `from` or `to` is whatever the tool converts.
        if name in _ENDS and (
            converted := _CONVERTED.intersection(map(singular, name_words(tool.name)))
        ):
            description = f"{min(converted)} {description}"
        if item.get("type") == "string" and not item.keys() & {"enum", "const", "pattern"}:
            item = item | ({"enum": listed} if (listed := extract_closed_set(description)) else {})
        sibling_text = " ".join(text for other, text in texts.items() if other != name)
        default = {"default": schema["default"]} if "default" in schema else {}
        item, tool_text = default | item | examples, f"{tool.name} {tool.description}"
        meanings.append(ParameterAnalysis(name, item, description, sibling_text, tool_text))
    return meanings


def find_paired_array(meaning: ParameterAnalysis, tool: Tool) -> str | None:
    """Return the array parameter whose items this top-level one has one item for, if any."""
    arrays = [name for name, schema in tool.properties.items() if schema.get("type") == "array"]
    if len(arrays) != 2 or meaning.name != arrays[1]:
        return None
    item_noun = re.escape(singular(" ".join(name_words(arrays[0])[-1:])))
    per_item = rf"\b(each|per) (\w+ )?{item_noun}\b"
    is_paired = _PAIRING.search(meaning.description) or re.search(per_item, meaning.description)
    return arrays[0] if is_paired or meaning.role_name == "quantity" else None


def _offer(meaning: ParameterAnalysis) -> str:
    *others, last = (escape_template(words[0]) for words in option_words(meaning).values())
    return f"({', '.join(others)} or {last}|{', '.join([last, *others[1:]])} or {others[0]})"


def _build_option_template(own: str, others: Sequence[str]) -> str:
    if not others:
        return escape_template(own)
    if _is_glossed(own, others):
        return build_alternation(others)
    return f"({escape_template(own)}|{escape_template(own)}|{build_alternation(others)})"


def _is_glossed(own: str, others: Sequence[str]) -> bool:
    """Return whether the description gives the numeric code `own` a name, which users say."""
    return own.isdecimal() and bool(others) and others[0] != spell_number(min(int(own), 99))


def _references(meaning: ParameterAnalysis) -> tuple[str, ...]:
    """Only names and codes are pointed back to: nobody says "that number of guests"."""
    if meaning.options or (meaning.type != "string" and meaning.role_name != "serial"):
        return ()
    if meaning.role_name in PLACES:
        return lexicon.frames("place_references")
    is_thing = meaning.role_name in ("identifier", "serial", "work", "product", "business")
    pointers = lexicon.frames("thing_references") if is_thing else ()
    return (*pointers, *lexicon.frames("references")) if meaning.role else ()


@dataclass(frozen=True)
class EnglishParameterWriter:
    """Words the parameters of one object: a tool's own, or those nested in one of them."""

    tool: Tool
    purpose: ToolIntent
    meanings: Sequence[ParameterAnalysis]
    depth: int = 0

    def write_all(self, required: Sequence[str]) -> dict[str, ParameterEntry]:
        optional = [each for each in self.meanings if each.name not in required]
        chance = round(min(_MAX_CHANCE, _USUAL_DETAILS / max(len(optional), 1)), 2)
        # Recursive schemas end here: deep down, only what is required is worded.
        kept = (
            self.meanings
            if self.depth <= MAX_OPTIONAL_FIELD_DEPTH
            else [m for m in self.meanings if m not in optional]
        )
        return {each.name: self._write(each, chance) for each in kept}

    def claimed_words(self) -> set[str]:
        """What users say for an option or a flag, and so cannot say for nothing."""
        claimed: set[str] = set()
        for each in self.meanings:
            if each.type == "boolean":
                claimed.update(list_true_words(each), list_false_words(each))
            else:
                claimed.update(w.lower() for words in option_words(each).values() for w in words)
        return claimed

    def link(self, meaning: ParameterAnalysis) -> str | None:
        """The preposition that the tool's own description puts before this parameter."""
        names = {meaning.label, singular(meaning.words[-1]), *map(str, meaning.options)}
        for preposition, noun in self.purpose.links:
            if {noun, noun.split()[-1]} & names and preposition not in ("by", "between"):
                return _SIMILAR_PREPOSITIONS.get(preposition, preposition)
        return None

    def _write(self, meaning: ParameterAnalysis, chance: float) -> ParameterEntry:
        if meaning.type == "boolean":
            return write_flag(meaning, meaning.name in self.tool.required, chance)
        unit = meaning.unit or "person"
        parts = {
            "LABEL": build_alternation(self._labels[meaning.name]),
            "MEASURE": escape_template(meaning.measure),
            "UNITS": build_alternation(
                [plural(each) for each in (unit, unit, *synonyms(unit, any_sense=False))]
            ),
            "UNIT": escape_template(unit),
            "PREP": self.link(meaning) or "(in|from|for|on)",
            "OWNER": self._around("owner", "({}'s|the|my|my|)") or "(the|my|my|)",
            "SCALE": self._around("scale", "[(out of|out of|of|/) {}]"),
        }
        turned = meaning.qualifier or (meaning.role if self._stands_out(meaning) else None)
        counts = meaning.unit and not meaning.role
        kind = "counted" if counts else "labelled"
        statements = (
            *(turned.statements if turned else ()),
            *lexicon.frames(f"{kind}_statements")[: 1 if turned else None],
        )
        questions = (*(turned.questions if turned else ()), *lexicon.frames(f"{kind}_questions"))
        fields = self._fields(meaning)
        if 1 < len(meaning.options) <= _MAX_OFFERED_OPTIONS:
            questions += fill_placeholders(
                lexicon.frames("option_questions") * 2, OPTIONS=_offer(meaning)
            )
        return ParameterEntry(
            values=() if fields else self._values(meaning),
            fields=fields,
            phrases=fill_placeholders(self._phrases(meaning), **parts),
            statements=fill_placeholders(statements, **parts),
            omitted=self._omitted(meaning),
            questions=fill_placeholders(
                questions,
                **parts
                | {"LABEL": escape_template(meaning.label), "UNITS": escape_template(plural(unit))},
            ),
            references=()
            if fields
            else fill_placeholders(_references(meaning), LABEL=escape_template(meaning.label)),
            role=meaning.role_name,
            after=self._earlier(meaning),
            same_length_as=None if self.depth else find_paired_array(meaning, self.tool),
            chance=(meaning.role and meaning.role.chance) or chance,
        )

    def _earlier(self, meaning: ParameterAnalysis) -> str | None:
        """The start that goes with an end, or the least with a most, if their values compare."""
        if _LATER.isdisjoint(meaning.words) or not is_orderable(meaning, open_values(meaning)):
            return None
        own = set(meaning.words) - _LATER
        starts = (m for m in self.meanings if set(m.words) & _EARLIER and m.type == meaning.type)
        return next((m.name for m in starts if set(m.words) - _EARLIER == own), None)

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        return list_labels(self.meanings)

    @cached_property
    def _range_starts(self) -> set[str | None]:
        return set(map(self._earlier, self.meanings))

    def _stands_out(self, meaning: ParameterAnalysis) -> bool:
        """Whether the role's own phrases point to this parameter and to no earlier one."""
        twins = (
            m
            for m in self.meanings
            if (m.role_name, m.qualifier) == (meaning.role_name, meaning.qualifier)
        )
        return meaning.role is not None and next(twins) is meaning

    def _phrases(self, meaning: ParameterAnalysis) -> tuple[str, ...]:
        phrases = self._list_general_phrases(meaning)
        if joint := self._build_joint_phrase(meaning):
            return (joint, *[f"({'|'.join(phrases)})"] * 2)
        if not meaning.attribute or meaning.qualifier or meaning.attribute in self._shared:
            return phrases
        # An attribute that was found by its values or a described noun has another label.
        if singular(meaning.label) not in meaning.attribute.words:
            return phrases
        own = ["{}".join(map(escape_template, p.split("{}"))) for p in meaning.attribute.phrases]
        return (f"({'|'.join(own)})", f"({'|'.join(phrases)})")

    def _build_joint_phrase(self, meaning: ParameterAnalysis) -> str:
        """A phrase that also states a related parameter: a range's start or a city's country."""
        if start := self._earlier(meaning):
            is_date = meaning.role_name in _TEMPORAL_ROLES
            noun = "" if is_date else " ".join(w for w in meaning.words if w not in _LATER)
            bounds = f"(between {{{start}}} and|from {{{start}}} to) {{}}"
            return f"with {escape_template(noun)} {bounds}" if noun else bounds
        region = self._find_region(meaning)
        return f"(in|in|for) {{}}(,|,| in) {{{region.name}}}" if region else ""

    def _find_region(self, meaning: ParameterAnalysis) -> ParameterAnalysis | None:
        """The parameter for the country or state of the city `meaning`, if there is one."""
        regions = (m for m in self.meanings if m.role_name in ("country", "province"))
        return next(regions, None) if meaning.role_name == "city" else None

    @cached_property
    def _shared(self) -> list[lexicon.Attribute | None]:
        """The attributes of several parameters, whose phrases would not tell those apart."""
        attributes = [meaning.attribute for meaning in self.meanings if meaning.attribute]
        return [attribute for attribute in attributes if attributes.count(attribute) > 1]

    def _list_general_phrases(self, meaning: ParameterAnalysis) -> tuple[str, ...]:
        is_number = meaning.type in ("integer", "number") and not meaning.options
        labelled = lexicon.frames("labelled_number" if is_number else "labelled")
        if meaning.is_identifier:
            labelled = lexicon.frames("labelled")
        elif meaning.type == "string" and meaning.role_name not in ("text", *_TEMPORAL_ROLES):
            labelled += lexicon.frames("labelled_word")
        link = self.link(meaning)
        if meaning.is_kind:
            # `engine_type` is stated as "the diesel engine".
            noun = escape_template(" ".join(meaning.words[:-1]))
            compound = [f"(for|on|of) (the|a) {{}} {noun}"] * bool(noun)
            plain = [f"{link} a {{}}"] if link else ["(,|as) [a|the] {}", labelled[0]]
            return (*plain, *compound)
        if meaning.role and not self._stands_out(meaning):
            return labelled
        turned = meaning.qualifier or meaning.role
        if turned and turned.phrases:
            linked = [f"{link} {{}}"] if link and not meaning.qualifier else []
            # The parameter's own name is the rarest way to say it.
            named = f"({'|'.join(labelled[:3])})"
            return (*[f"({'|'.join(turned.phrases)})"] * 4, *linked, named)
        # A preposition alone would not tell two numbers apart, or two names that share it.
        is_shared = link and sum(self.link(other) == link for other in self.meanings) > 1
        if (turned or link) and (meaning.type == "string" or meaning.options) and not is_shared:
            return lexicon.frames("named")
        if meaning.options:
            return (*lexicon.frames("option"), labelled[0])
        return lexicon.frames("counted") if meaning.unit else labelled

    def _values(self, meaning: ParameterAnalysis) -> tuple[ValueEntry, ...]:
        if meaning.options:
            # The member's own word is said twice as often as all others.
            return tuple(
                ValueEntry(
                    value=meaning.options[index],
                    say=_build_option_template(own, others),
                    phrases=lexicon.frames("glossed") if _is_glossed(own, others) else (),
                    requests=self._list_action_requests(meaning, own),
                )
                for index, (own, *others) in option_words(meaning).items()
            )
        values = open_values(meaning)
        if self._find_region(meaning):
            # The region is an argument of its own, so the city must not include it.
            town = ValueEntry(say="<town>")
            return tuple(town if value.say == "<any_town>" else value for value in values)
        if self._earlier(meaning) or meaning.name in self._range_starts:
            values = make_orderable(meaning, values)
        if meaning.qualifier or not self._stands_out(meaning):
            return tuple(value.model_copy(update={"phrases": ()}) for value in values)
        return values

    def _list_action_requests(self, meaning: ParameterAnalysis, member: str) -> tuple[str, ...]:
        """The member of an enum of actions is the verb of a request."""
        if self.depth or meaning.label not in _ACTION_LABELS:
            return ()
        # One verb could be chance, as "check" is among payment methods.
        openings = (name_words(str(option))[:1] for option in meaning.options)
        if not all(words and words[0] in lexicon.verbs() for words in openings):
            return ()
        frames = lexicon.frames("compound_action_option" if " " in member else "action_option")
        return fill_placeholders(frames, ACTION=escape_template(member))

    def _fields(self, meaning: ParameterAnalysis) -> dict[str, ParameterEntry]:
        schemas = self.tool.get_fields(meaning.schema) if self.depth < MAX_FIELD_DEPTH else {}
        inner = EnglishParameterWriter(
            self.tool, self.purpose, read_meanings(schemas, self.tool), self.depth + 1
        )
        required = (
            list(schemas) if "prefixItems" in meaning.schema else meaning.schema.get("required", ())
        )
        return inner.write_all(required or list(schemas)[:1])

    def _omitted(self, meaning: ParameterAnalysis) -> tuple[str, ...]:
        if not meaning.role and meaning.name in self.tool.required and meaning.options:
            return fill_placeholders(
                lexicon.frames("unnamed"), LABEL=escape_template(meaning.label)
            )
        if not meaning.role or meaning.qualifier:
            return ()
        if meaning.role_name in _TEMPORAL_ROLES:
            default = meaning.description.lower().rpartition("omit")[2]
            return ("(now|right now|at the moment|currently)",) if " now" in default else ()
        claimed = self.claimed_words()
        return tuple(t for t in meaning.role.omitted if not claimed & set(t.strip("()").split("|")))

    def _around(self, role: str, template: str) -> str:
        """`template` around the parameter that has this role, if there is one."""
        name = next((each.name for each in self.meanings if each.role_name == role), None)
        return template.replace("{}", f"{{{name}}}") if name else ""
