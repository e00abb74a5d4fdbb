"""Wording each parameter of a tool."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tooltune.data_gen.languages.english.parameters import find_paired_array
from tooltune.data_gen.languages.english.sources import is_orderable, make_orderable
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import is_inflected
from tooltune.data_gen.languages.korean.options import (
    offer,
    option_values,
    read_flag,
    switch_values,
)
from tooltune.data_gen.languages.korean.parameter_analysis import (
    WEAK_ENDING,
    KoreanParameterAnalysis,
    read_meanings,
)
from tooltune.data_gen.languages.korean.particles import with_particles
from tooltune.data_gen.languages.korean.sources import open_values
from tooltune.data_gen.phrasebook import ParameterEntry, RawTemplates
from tooltune.data_gen.schema_expansion import MAX_FIELD_DEPTH, MAX_OPTIONAL_FIELD_DEPTH
from tooltune.data_gen.templates import build_alternation, escape_template, fill_placeholders
from tooltune.tools.tool import Tool

_USUAL_DETAILS, _MAX_OFFERED_OPTIONS = 2.3, 5


@dataclass(frozen=True)
class KoreanParameterWriter:
    """Words the parameters of one object: a tool's own, or those nested in one of them."""

    tool: Tool
    meanings: Sequence[KoreanParameterAnalysis]
    group: lexicon.KoreanVerb
    depth: int = 0

    def write_all(self, required: Sequence[str]) -> dict[str, ParameterEntry]:
        spare = max(len(self.meanings) - len(required), 1)
        chance = round(min(0.5, _USUAL_DETAILS / spare), 2)
        kept = [
            m for m in self.meanings if m.name in required or self.depth <= MAX_OPTIONAL_FIELD_DEPTH
        ]
        writer = replace(self, meanings=kept)
        return {m.name: writer._write(m).model_copy(update={"chance": chance}) for m in kept}

    def link(self, meaning: KoreanParameterAnalysis) -> str | None:
        """The particle that the tool's own description puts after this parameter."""
        noun = re.escape(WEAK_ENDING.sub("", meaning.label).split(" ")[-1])
        linked = re.search(
            rf"(?<!\w){noun}(의|에서|에게|에) (?!따|대|관|맞|해당)", self.tool.description
        )
        return linked[1] if linked else None

    def is_only_one(self, meaning: KoreanParameterAnalysis) -> bool:
        """Whether its role's words point to this parameter and to no other."""
        kinds = [(each.role_name, each.qualifier) for each in self.meanings]
        return kinds.count((meaning.role_name, meaning.qualifier)) == 1

    def unit(self, meaning: KoreanParameterAnalysis) -> str:
        # 원 would contradict a currency that another argument names.
        priced = meaning.unit == "원" and any(m.role_name == "currency" for m in self.meanings)
        return "" if priced else escape_template(meaning.unit or "")

    def spoken_label(self, meaning: KoreanParameterAnalysis) -> str:
        """A template for what people call it, which is shorter than what a schema does."""
        label = meaning.label
        # 회사 is as clear as 회사 이름, but 사용자 is not.
        short = label if meaning.role_name == "person" else WEAK_ENDING.sub("", label)
        if not short or is_inflected(short):
            short = label
        last = short.rpartition(" ")[2]
        rivals = (each.label for each in self.meanings if each is not meaning)
        if last in lexicon.words("clear_alone") and not any(last in each for each in rivals):
            short = last
        if meaning.role_name == "weight" and any(m.role_name == "height" for m in self.meanings):
            return "(몸무게|몸무게|체중)"
        is_wordy = any(map(is_inflected, label.split()))
        return build_alternation(
            [short] * 3 + [label] * (not is_wordy) if len(short) > 1 else [label]
        )

    def said(self, meaning: KoreanParameterAnalysis) -> str:
        """A template for its value, with the quotes or the unit that it needs."""
        return "('{}'|'{}'|\"{}\")" if meaning.is_quoted else f"{{}}{self.unit(meaning)}"

    def needs_label(self, meaning: KoreanParameterAnalysis) -> bool:
        """Whether only its label can tell a plain value from the other arguments."""
        if meaning.type in ("boolean", "object") or switch_values(meaning):
            return False
        return not (self.is_only_one(meaning) and self._own_phrases(meaning))

    def _write(self, meaning: KoreanParameterAnalysis) -> ParameterEntry:
        fields, question = self._fields(meaning), None
        label, spoken = meaning.label, self.spoken_label(meaning)
        if not self.depth and (values := switch_values(meaning)):
            kind = "switch"
        elif meaning.type == "boolean":
            kind, (label, question, values) = "flag", read_flag(meaning)
        elif fields:
            kind, values = "labelled", ()
        elif meaning.options:
            kind, values = "labelled", option_values(meaning)
        else:
            kind, values = "labelled", open_values(meaning, self.meanings, self.tool)
            if self._find_other_end(meaning):
                values = make_orderable(meaning, values)
        role = meaning.role if kind == "labelled" and self.is_only_one(meaning) else None
        turned = role and (meaning.qualifier or role)
        questions = (*(turned.questions if turned else ()), *lexicon.frames(f"{kind}_questions"))
        if kind == "labelled" and 1 < len(meaning.options) <= _MAX_OFFERED_OPTIONS:
            questions += fill_placeholders(
                lexicon.frames("option_questions") * 2, OPTIONS=offer(meaning)
            )
        statements = (*(turned.statements if turned else ()), *lexicon.frames(f"{kind}_statements"))
        # A value that has a question of its own, or a unit, is clear without its label.
        is_clear = role and not meaning.qualifier and (role.questions or role.unit)
        if is_clear and meaning.name in self.tool.required:
            statements += lexicon.frames("bare_statements")

        def worded(templates: Sequence[str], label: str = spoken) -> RawTemplates:
            said = (each.replace("{}UNIT", self.said(meaning)) for each in templates)
            return fill_placeholders(said, LABEL=label)

        return ParameterEntry(
            values=values,
            fields=fields,
            phrases=worded(self._phrases(meaning, kind, bool(fields))),
            statements=worded(statements),
            omitted=role.omitted if role and not meaning.qualifier else (),
            questions=tuple(
                map(
                    with_particles,
                    worded([question] if question else questions, escape_template(label)),
                )
            ),
            references=() if fields else self._references(meaning),
            role=_shared_role(meaning),
            after=self._earlier(meaning),
            same_length_as=None if self.depth else find_paired_array(meaning, self.tool),
        )

    def _phrases(
        self, meaning: KoreanParameterAnalysis, kind: str, has_fields: bool
    ) -> RawTemplates:
        if self.depth:
            return lexicon.frames(f"{kind}_fields")
        if kind != "labelled":
            return lexicon.frames(f"{kind}_phrases")
        if has_fields and sum(each.type == "object" for each in self.meanings) == 1:
            return lexicon.frames("option_phrases")
        labelled = lexicon.frames("lookup_phrases" if self.group.looks_up else "labelled_phrases")
        if self.is_only_one(meaning) and (own := self._own_phrases(meaning)):
            return (*own * (12 // len(own)), labelled[0])
        return (*lexicon.frames("option_phrases"), *labelled) if meaning.options else labelled

    def _own_phrases(self, meaning: KoreanParameterAnalysis) -> RawTemplates:
        if meaning.qualifier:
            return meaning.qualifier.phrases
        if meaning.role_name == "text" and self._has_required_heading():
            return ()
        if meaning.role_name == "text" and (self.group.looks_up or self.group.converts):
            return lexicon.frames("studied_text")
        if meaning.role_name == "text" and "create" in self.group.english:
            return ("{}UNIT으로/로",)
        if meaning.role_name == "people" and self.group.calculates:
            return ("{}UNIT(이서|인데| 기준으로)",)
        # In an update, a bare address would be where to send it, and not the new value.
        if "update" in self.group.english and meaning.role_name in ("email", "address"):
            return ()
        if (link := self.link(meaning)) and link != "의" and meaning.type == "string":
            if meaning.role_name == "collection":
                return (f"{{}} {escape_template(WEAK_ENDING.sub('', meaning.label))}{link}",)
            if meaning.role_name not in ("date", "moment", "identifier"):
                return ("{}UNIT" + ("(에게|한테|한테)" if link == "에게" else link),)
        if meaning.options and meaning.role_name not in ("room", "city", "location", "order"):
            return ("[LABEL ]{}으로/로",)
        if meaning.role_name == "date" and not self.group.looks_up:
            has_time = any(each.role_name == "time" for each in self.meanings)
            return ("{}",) if has_time else ("{}에", "{}")
        return meaning.role.phrases if meaning.role else ()

    def _has_required_heading(self) -> bool:
        return any(m.role_name == "heading" and m.name in self.tool.required for m in self.meanings)

    def _references(self, meaning: KoreanParameterAnalysis) -> RawTemplates:
        """Only names and codes are pointed back to: nobody says 그 인원."""
        is_name = meaning.type == "string" or meaning.role_name == "serial"
        if not (meaning.role and is_name) or meaning.options or meaning.is_quoted:
            return ()
        label = escape_template(_named_thing(meaning))
        return meaning.role.references or fill_placeholders(
            lexicon.frames("references"), LABEL=label
        )

    def _earlier(self, meaning: KoreanParameterAnalysis) -> str | None:
        """The start that goes with an end, or the least with a most, if their values compare."""

        return self._find_other_end(meaning) if self._get_side(meaning) == "last" else None

    def _find_other_end(self, meaning: KoreanParameterAnalysis) -> str | None:
        if (side := self._get_side(meaning)) is None:
            return None
        peers = (other for other in self.meanings if other.role_name == meaning.role_name)
        return next((peer.name for peer in peers if self._get_side(peer) not in (None, side)), None)

    def _get_side(self, meaning: KoreanParameterAnalysis) -> str | None:
        if not meaning.qualifier or meaning.options:
            return None
        values = open_values(meaning, self.meanings, self.tool)
        return meaning.qualifier.side if is_orderable(meaning, values) else None

    def _fields(self, meaning: KoreanParameterAnalysis) -> dict[str, ParameterEntry]:
        if self.depth >= MAX_FIELD_DEPTH:
            return {}
        schemas = self.tool.get_fields(meaning.schema)
        inner = replace(self, meanings=read_meanings(schemas, self.tool), depth=self.depth + 1)
        needed = schemas if "prefixItems" in meaning.schema else meaning.schema.get("required")
        return inner.write_all(list(needed or list(schemas)[:1]))


def _named_thing(meaning: KoreanParameterAnalysis) -> str:
    return WEAK_ENDING.sub("", meaning.label).removesuffix(" 제목")


def _shared_role(meaning: KoreanParameterAnalysis) -> str | None:
    """A book's title is no song's, and an order's number is no product's."""
    # Values with a role may be listed, and two within one pair of quotes would read as one.
    if meaning.is_quoted:
        return None
    if meaning.role_name in ("work", "identifier", "serial"):
        return f"{meaning.role_name} of {_named_thing(meaning).split()[0]}"
    return meaning.role_name
