"""Wording the request: what leads up to the object, the object, and the verb last."""

import re
from collections.abc import Collection, Sequence

from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.options import switch_values
from tooltune.data_gen.languages.korean.parameter_analysis import (
    WEAK_ENDING,
    KoreanParameterAnalysis,
    read_meanings,
)
from tooltune.data_gen.languages.korean.parameters import KoreanParameterWriter
from tooltune.data_gen.languages.korean.tool_intent import infer_tool_intent
from tooltune.data_gen.phrasebook import RawTemplates, ToolEntry
from tooltune.data_gen.templates import escape_template, fill_placeholders
from tooltune.tools.tool import Tool

_MAX_FACTS = 4
_WHEN = ("era", "year", "month", "month_name", "date", "moment", "time")
_DISPENSABLE = re.compile(r"^(현재|실시간|최신|새) | (정보|데이터)$")


class KoreanRequestWriter:
    def __init__(self, tool: Tool) -> None:
        self._meanings = read_meanings(tool.properties, tool)
        self._required = tool.required
        self.purpose = infer_tool_intent(tool, [each.label for each in self._meanings])
        self._writer = KoreanParameterWriter(tool, self._meanings, self.purpose.group)
        self._parameters = self._writer.write_all(tool.required)
        short = _DISPENSABLE.sub("", self.purpose.thing)
        self.short_thing = (
            self.purpose.thing if short.endswith(lexicon.words("need_info")) else short
        )

    def write(self, rivals: Collection["KoreanRequestWriter"]) -> ToolEntry:
        """`rivals` act on the same thing, so their words would ask for one of them instead."""
        action, group = self.purpose.action, self.purpose.group
        taken = {f"{each.purpose.action}해" for each in rivals}
        says = [verb for verb in group.says if verb not in taken] or group.says
        own = [f"{escape_template(action)}해"] if action else []
        # The last group takes the verbs that the lexicon does not know, and has no word for them.
        verbs = own if own and group is lexicon.verbs()[-1] else [*own, *own, *says]
        # Where the verb does not tell two tools apart, the whole noun phrase has to.
        has_twin = any(
            each.purpose.group is group or (each.purpose.group.looks_up and group.looks_up)
            for each in rivals
        )
        route, (attached, core, placed) = self._route(), self._noun_phrase()
        lists = {
            "verb": tuple(verbs),
            "thing": self._things(has_twin),
            "kind": self._things(True) if has_twin else (escape_template(self.short_thing),),
            "facts": self._facts(placed),
            "about": (" ".join(["<facts>", route, *attached]),),
            "object": (f"<about> {core}",),
        }
        requests = self._requests(has_twin)
        return ToolEntry(lists=lists, requests=requests, parameters=self._parameters)

    def _things(self, has_twin: bool) -> RawTemplates:
        thing, short = self.purpose.thing, self.short_thing
        full = f"{self.purpose.modifier.removesuffix('의')} {thing}".strip()
        synonyms = lexicon.read("words")["synonyms"].get(short, "").split()
        things = [full] if has_twin else [full, thing, *[short] * 4, *synonyms]
        return tuple(map(escape_template, things))

    def _route(self) -> str:
        """Day, time, from and to, in that order, which loose details would not keep."""
        plain_ones = [each for each in self._meanings if not each.qualifier]
        ordered = [m for role in _WHEN for m in plain_ones if m.role_name == role]
        ordered += [
            m for each in lexicon.qualifiers() for m in self._meanings if m.qualifier is each
        ]
        return " ".join(
            f"[{self._parameters[each.name].phrases[0].replace('{}', _slot(each))}]"
            for each in ordered
        )

    def _noun_phrase(self) -> tuple[list[str], str, list[KoreanParameterAnalysis]]:
        """What stands before the object's noun, the noun, and the parameters that these say."""
        free = [m for m in self._meanings if not m.qualifier and not switch_values(m)]
        named = next(((m, words) for m in free if (words := self._as_object(m))), None)
        core = f"({named[1].replace('<thing>', '<kind>')}|<thing>)" if named else "<thing>"
        for each in free:
            if each.role_name == "quantity" and each.unit and self._writer.is_only_one(each):
                core += f"[ {_slot(each)}{each.unit}]"
        others = (m for m in free if not named or m is not named[0])
        # A noun bears two others at most, and the rest come as details.
        attached = [(m, words) for m in others if (words := self._before_noun(m))][:2]
        placed = [m for m, _ in (*attached, *([named] if named else []))]
        return [words for _, words in attached], core, placed

    def _facts(self, placed: Sequence[KoreanParameterAnalysis]) -> RawTemplates:
        """The required values that need labels, as one clause: 키 170cm에 몸무게 60kg이면."""
        writer, group = self._writer, self.purpose.group
        stated = [
            (writer.spoken_label(m), writer.said(m).replace("{}", _slot(m)))
            for m in self._meanings
            if m.name in self._required and m not in placed and writer.needs_label(m)
        ][:_MAX_FACTS]
        if not stated:
            return ("",)
        *others, (label, said) = stated
        kind = "calculation" if group.calculates else "lookup" if group.looks_up else "action"
        clauses = []
        for particle, joint, ending in lexicon.read("frames")[f"{kind}_facts"]:
            start = "".join(f"{name}{particle} {value}{joint} " for name, value in others)
            # 에 and a comma may follow any fact, but 이고 follows only the last but one.
            start = start.replace("이고/고 ", ", ", max(len(others) - 1, 0))
            clauses.append(f"{start}{label}{particle} {said}{ending}")
        return (f"({'|'.join(clauses)}|)",) * 9 + ("",)

    def _as_object(self, meaning: KoreanParameterAnalysis) -> str | None:
        """How a parameter that names the thing itself takes its place."""
        slot, thing = _slot(meaning), self.short_thing
        noun = WEAK_ENDING.sub("", meaning.label).removesuffix(" 제목")
        role, group = meaning.role_name, self.purpose.group
        if role == "money" and not group.calculates and (group.moves_money or noun == thing):
            return f"{slot}{self._writer.unit(meaning)}"
        if group.converts and meaning is self._amount() and self._writer.unit(meaning):
            return f"{slot}{self._writer.unit(meaning)}"
        if role in ("identifier", "serial"):
            owns = noun.split()[:1] == [thing]
            return f"{escape_template(meaning.label)} {slot}|{slot} <thing>" if owns else None
        if role == "text" and group.converts:
            return f"'{slot}'|\"{slot}\""
        if meaning.type != "string" or meaning.options or role == "heading":
            return None
        if role == "query":
            return f"{slot} [관련] <thing>"
        if role == "event" and thing.endswith(("일정", "이벤트")):
            return f"{slot} 일정|'{slot}' 일정"
        if role == "task" and not group.looks_up:
            return f"{slot} 할 일|'{slot}'"
        if role in ("product", "event") and thing.startswith(f"{noun} "):
            return slot + escape_template(thing.removeprefix(noun))
        if role in ("food", "product") and "order" in group.english:
            return slot
        if meaning.label == f"{thing} 종류":
            return f"{slot} <thing>"
        if noun.rpartition(" ")[2] != thing:
            return None
        if role == "text":
            return f'"{slot}"' if not self._writer.needs_label(meaning) else None
        # Only some names say by themselves what kind of thing they are.
        if role in ("product", "food", "device") and not group.looks_up:
            return slot
        if role in ("business", "work") and not group.looks_up:
            return f"{slot}|{slot}|{slot} <thing>"
        return f"{slot} <thing>"

    def _before_noun(self, meaning: KoreanParameterAnalysis) -> str | None:
        """서울 날씨, 삼성전자의 주가."""
        if meaning.type != "string" or not self._writer.is_only_one(meaning):
            return None
        if any(str(option) in self.purpose.thing for option in meaning.options):
            return None
        link, stands = self._writer.link(meaning), meaning.role and meaning.role.stands
        if meaning.role_name == "creator":
            return f"[{_slot(meaning)}(의|의|)]"
        if meaning.role_name == "identifier" and self.purpose.group.looks_up:
            return f"[{self._writer.spoken_label(meaning)} {_slot(meaning)}]"
        if meaning.is_quoted:
            return None
        if link == "의" and meaning.role_name != "identifier":
            return f"[{_slot(meaning)}(||||의)]"
        fits = stands == "often before" or (stands == "before" and self.purpose.group.looks_up)
        return f"[{_slot(meaning)}]" if fits and not link else None

    def _amount(self) -> KoreanParameterAnalysis | None:
        return next((m for m in self._meanings if m.type in ("integer", "number")), None)

    def _requests(self, has_twin: bool) -> RawTemplates:
        purpose, group = self.purpose, self.purpose.group
        switch = next((_slot(each) for each in self._meanings if switch_values(each)), None)
        frames = [*lexicon.frames("any") * 3]
        if not switch:
            frames += group.requests
            if purpose.action and not group.looks_up:
                frames += lexicon.frames("wish")
            kind = _kind_of(purpose.thing.removesuffix(" 정보"))
            if kind and group.looks_up and "recommend" not in group.english:
                frames += kind.asks * max(6 // max(len(kind.asks), 1), 1)
            if kind and group.english and not has_twin:
                frames += kind.idioms.get(group.english[0], ())
            if group.converts and purpose.setting and self._amount():
                frames += lexicon.frames("fixed_conversion") * 3
        requests = fill_placeholders(
            frames,
            VERB=f"({switch}|<verb>)" if switch else "<verb>",
            ACTION=escape_template(purpose.action or ""),
            SETTING=escape_template(purpose.setting),
        )
        return (*requests, *self._conversions() * 3)

    def _conversions(self) -> RawTemplates:
        """100달러는 원화로 얼마야, for a tool that takes both units."""
        ends = {
            each.qualifier.side: each
            for each in self._meanings
            if each.qualifier and each.role_name in ("currency", "unit")
        }
        if len(ends) < 2:
            return ()
        parts = {"SOURCE": _slot(ends["first"]), "TARGET": _slot(ends["last"])}
        if amount := self._amount():
            return fill_placeholders(lexicon.frames("conversion"), AMOUNT=_slot(amount), **parts)
        return (
            fill_placeholders(lexicon.frames("rate"), **parts)
            if self.purpose.group.looks_up
            else ()
        )


def _kind_of(thing: str) -> lexicon.Thing | None:
    """The kind with the longest ending that fits. One syllable counts only as a whole word."""
    last, joined = thing.rpartition(" ")[2], thing.replace(" ", "")
    fitting = {
        end: kind
        for kind in lexicon.things()
        for end in kind.ends.split()
        if (joined.endswith(end) if len(end) > 1 else last == end)
    }
    return fitting[max(fitting, key=len)] if fitting else None


def _slot(meaning: KoreanParameterAnalysis) -> str:
    return f"{{{meaning.name}}}"
