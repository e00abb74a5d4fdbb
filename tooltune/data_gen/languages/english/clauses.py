"""Shallow parsing of descriptions: a tool's main clause, and the subject of a parameter's.

A description is natural English, so wording that reuses its phrases is more often right than
wording that is guessed from a name.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from tooltune.data_gen.languages.english import lexicon
from tooltune.data_gen.languages.english.words import (
    DETERMINERS,
    PREPOSITIONS,
    alternatives,
    first_sentence,
    text_words,
)
from tooltune.tools.words import SMALL_NUMBERS

_PREAMBLE = re.compile(
    r"^(use (this|it)( tool| function)? to|(this|a) (tool|function|method|endpoint)( to| that)?) ",
    re.I,
)
# Without a determiner or a name, "to" opens a verb, which belongs to the phrase before it.
_PREPOSITION = re.compile(
    rf"(?:^| )({'|'.join(sorted(PREPOSITIONS - {'to'}))}|to(?= (?:an? |the |[A-Z]))) "
)
# What follows describes the parameters or the implementation, and not the user's goal.
_END_OF_CLAUSE = re.compile(
    r",?(?: and)? (?:based on|using|that|which|when|where|if|by|with|via|given(?= (?:an?|the) )"
    r"|including|optionally|matching|until|and \w+ (?:it|them)"
    r"|(?:and|or) (?:\w+s|return|get) (?:the|an?|its))\b"
    r"|,(?! (?:such as|like|and|or) | (?!with |\w+ing )(?:[\w-]+ ){0,2}[\w-]+(?:,| or | and ))"
)
_EXAMPLE_MARK = re.compile(r",? (?:such as|like) ")
_PLACEHOLDER_ADJECTIVE = re.compile(
    r"\b(specified|specific|given|particular|provided|certain|named|single|one or more) (?!by\b)"
)
_ASIDE = re.compile(r"\bincluding ((?:[\w' -]+,? ){0,12}?(?:and )[\w' -]+?)(?:,| for |$)")
_SUBJECT_OPENING = re.compile(
    r"^(?:(?:optional|required|specifies|determines|sets|indicates) )*"
    r"(?:(?:the|an?) )?(?:(?:[\w-]+ )?(?:list|array) of )?"
)
_END_OF_NOUN_PHRASE = re.compile(
    rf",| (?:{'|'.join(sorted(PREPOSITIONS))}|that|which|where|when|if|whose|is|are|should|must"
    r"|being|such|e\.g|you|the|an?|\w{2,}ed(?! \w+$)|\w+ing (?:the|an?))\b"
)
_NOT_A_SUBJECT = frozenset(
    "omit leave whether if true false only how what where when who which must".split()
)
_EMPTY_ADJECTIVES = frozenset("unique desired optional valid user-friendly intended chosen".split())
_MAX_SUBJECT_WORDS = 3


class MainClause(NamedTuple):
    """The clause that opens a tool's description.

    Attributes:
        verbs: Its verbs, in the base form.
        text: What follows the verbs, with any examples of the object.
        object: The verbs' object. It is empty if a preposition follows them.
        complements: The (preposition, noun phrase) pairs after the object.
        aside: What the description lists after "including".
    """

    verbs: tuple[str, ...]
    text: str
    object: str
    complements: tuple[tuple[str, str], ...]
    aside: str


class Subject(NamedTuple):
    """The `nouns` that a parameter's description opens with, and the `owner` that they are "of"."""

    nouns: tuple[str, ...] = ()
    owner: str = ""


@lru_cache(maxsize=1024)
def parse_main_clause(description: str) -> MainClause:
    """Parse the first sentence of a tool's `description`. Without a verb, it is all `text`."""
    sentence = _PREAMBLE.sub("", " ".join(first_sentence(description).split())).replace(" ,", ",")
    first, *words = sentence.split(" ")
    verb = find_base_form(first.lower()) or _guess_base_form(first.lower(), words)
    verbs = [verb] if verb else []
    if verb and len(words) > 2 and words[0] in ("and", "or"):
        verbs += filter(None, [find_base_form(words[1]) or _guess_base_form(words[1], words[2:])])
        words = words[2:] if len(verbs) > 1 else words
    text = _END_OF_CLAUSE.split(" ".join(words) if verb else sentence)[0]
    text = _PLACEHOLDER_ADJECTIVE.sub("", text)
    main_text = _EXAMPLE_MARK.split(text)[0]
    if verb in ("search", "look"):
        main_text = main_text.removeprefix("for ")
    head, *tail = _PREPOSITION.split(main_text)
    aside = _ASIDE.search(sentence)
    complements = tuple(zip(tail[::2], tail[1::2], strict=True))
    return MainClause(tuple(verbs), text, head, complements, aside[1] if aside else "")


def parse_subject(description: str) -> Subject:
    """Parse a parameter's `description`, such as "The hostname or address of the server"."""
    sentence = " ".join(first_sentence(description).lower().split())
    text = _SUBJECT_OPENING.sub("", sentence)
    opening = text.partition(" ")[0]
    head = _END_OF_NOUN_PHRASE.split(text)[0]
    # Without a determiner, one word before a preposition is a verb too: "defaults to today".
    is_unknown_verb = head == opening and not text.startswith(f"{head} of ")
    is_verb = text == sentence and " " in text and (is_unknown_verb or find_base_form(opening))
    if is_verb or opening in _NOT_A_SUBJECT or not text.isascii():
        return Subject()
    nouns = (
        " ".join(word for word in noun.split() if word not in _EMPTY_ADJECTIVES)
        for noun in alternatives(head)
    )
    owner = re.match(r" (?:of|for) (?:the |an? )?(.+)", text.removeprefix(head))
    owners = alternatives(_END_OF_NOUN_PHRASE.split(owner[1])[0]) if owner else []
    return Subject(
        tuple(noun for noun in nouns if 0 < len(noun.split()) <= _MAX_SUBJECT_WORDS),
        " ".join(text_words(owners[0])[-2:]) if owners else "",
    )


def find_base_form(word: str) -> str | None:
    """Return the base form of "gets" or "searches", if the lexicon has it as a verb."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return next((form for form in forms if form in lexicon.verbs()), None)


def _guess_base_form(word: str, following: list[str]) -> str | None:
    """An unknown word is a verb if a determiner follows it directly."""
    has_object = following and following[0] in (*DETERMINERS, *SMALL_NUMBERS)
    if not (has_object and word.isalpha() and word.isascii()) or word.endswith(("ing", "ly")):
        return None
    if word in PREPOSITIONS or word in DETERMINERS or word in _NOT_A_SUBJECT:
        return None
    return re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|(?<![su])s$", "", re.sub("ies$", "y", word))
