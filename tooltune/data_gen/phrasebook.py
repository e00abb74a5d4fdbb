"""The schema of the phrasebook: the YAML file with all templates and value lists.

The field names are the file's keys. The documentation describes the format for users.
"""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_serializer, model_validator

from tooltune.data_gen.templates import MAX_TEXT_LENGTH
from tooltune.errors import add_error_context
from tooltune.storage.json_io import to_json
from tooltune.storage.limits import read_text
from tooltune.storage.yaml_io import parse_yaml, to_yaml

MAX_PHRASEBOOK_MEGABYTES = 50

CalendarType = Literal["date", "time", "date-time"]
DayOffset = Annotated[int, Field(ge=-100_000, le=100_000)]
RawTemplates = tuple[str, ...]
"""Template strings that are not yet compiled."""
NonEmptyRawTemplates = Annotated[RawTemplates, Field(min_length=1)]


class PhrasebookEntry(BaseModel):
    """Base class of the phrasebook's models: immutable, and unknown keys are rejected."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )


class ValueEntry(PhrasebookEntry):
    """One source of values for a parameter. In YAML, a bare string is short for `{say: ...}`.

    Exactly one of `say`, `between` and `calendar` is set.

    Attributes:
        say: A template for the value's surface form: the text in the user's message.
        value: The argument value that `say` stands for. Defaults to the surface form itself.
        between: The bounds of a random number.
        step: The number is a multiple of this.
        scale: The argument is the number times this: 100 for dollars in the request and cents in
            the call.
        forms: Surface forms around the number, which `{}` stands for: "${}".
        calendar: The type of a random date or time.
        verbatim: Whether the argument is the date or time as the user wrote it.
        days: The range of the date, in days from today. Defaults to mostly the next few days.
        strftime: The format of the date or time in the call. Defaults to ISO 8601.
        phrases: Overrides the parameter's `phrases` for this value.
        requests: Complete requests that imply the value without stating it: "it is too dark".
        answers: Replies to the parameter's question that imply the value: "yes".
        weight: The sampling weight among the parameter's values.
    """

    say: str | None = None
    value: Any = None
    between: tuple[float, float] | None = None
    step: float | None = Field(default=None, gt=0)
    scale: float = Field(default=1, gt=0)
    forms: tuple[Annotated[str, Field(pattern=r"\{\}")], ...] = ()
    calendar: CalendarType | None = None
    verbatim: bool = False
    days: tuple[DayOffset, DayOffset] | None = None
    strftime: str | None = None
    phrases: RawTemplates = ()
    requests: RawTemplates = ()
    answers: RawTemplates = ()
    weight: float = Field(default=1, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, raw: Any) -> Any:
        return {"say": raw} if isinstance(raw, str | int | float) else raw

    @model_validator(mode="after")
    def _check_single_source(self) -> Self:
        if sum(source is not None for source in (self.say, self.between, self.calendar)) != 1:
            raise ValueError("a value needs exactly one of say, between and calendar")
        return self

    @model_serializer(mode="wrap")
    def _serialize_shorthand(self, serialize: Any) -> Any:
        fields = {
            key: value for key, value in serialize(self).items() if value != [] or key == "value"
        }
        return self.say if fields.keys() == {"say"} else fields


class ParameterEntry(PhrasebookEntry):
    """The values and templates of one parameter. In a template, `{}` is the argument's text.

    Attributes:
        values: The sources of its values or, for an array, of its items.
        fields: For an object, the entry of each property.
        phrases: Add the argument to a request that does not contain it: "in {}".
        statements: Complete sentences that give the argument: "I'm in {}".
        omitted: Allude to the parameter without giving a value: "near me".
        questions: The assistant's clarification questions for it.
        references: Refer to a value from an earlier turn: "that city".
        role: Parameters with the same role, or the same name, can take each other's values.
        after: The name of a parameter whose value this one's must not precede.
        same_length_as: For an array, the name of another whose items pair with its own.
        chance: The probability that a call includes the parameter, if it is optional.
    """

    values: tuple[ValueEntry, ...] = ()
    fields: dict[str, "ParameterEntry"] = {}
    phrases: NonEmptyRawTemplates = ("{}",)
    statements: RawTemplates = ()
    omitted: RawTemplates = ()
    questions: RawTemplates = ()
    references: RawTemplates = ()
    role: str | None = None
    after: str | None = None
    same_length_as: str | None = None
    chance: float = Field(default=0.35, ge=0, le=1)

    def merge_over(self, base: "ParameterEntry") -> "ParameterEntry":
        """Return `base` with the keys that this entry sets replaced, and `fields` merged."""
        overrides = {key: getattr(self, key) for key in self.model_fields_set}
        fields = _merge_entries(self.fields, base.fields)
        return base.model_copy(update=overrides | {"fields": fields})


class NoCallEntry(PhrasebookEntry):
    """Negative examples: requests that must not trigger a tool call.

    Attributes:
        requests: The user's requests.
        replies: The assistant's replies. If empty, the base model answers before training.
    """

    requests: NonEmptyRawTemplates
    replies: RawTemplates = ()


class ResultEntry(PhrasebookEntry):
    """A sample tool result.

    Attributes:
        returns: The value that the tool returns.
        answers: The assistant's answers. Their slots name result fields or parameters.
    """

    returns: JsonValue
    answers: RawTemplates = ()

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if len(to_json(self.returns)) > MAX_TEXT_LENGTH:
            raise ValueError(f"a sample is longer than {MAX_TEXT_LENGTH:,} characters")
        return self


class DefaultResults(PhrasebookEntry):
    """A language's sample results for tools that have none. It is not part of a phrasebook.

    Attributes:
        lists: Named lists that the samples reference.
        action: Results of a tool that changes something.
        lookup: Results of a tool that retrieves something.
    """

    lists: dict[str, NonEmptyRawTemplates]
    action: tuple[ResultEntry, ...]
    lookup: tuple[ResultEntry, ...]


class ToolEntry(PhrasebookEntry):
    """The templates of one tool.

    Attributes:
        lists: Named lists that only this tool's templates can reference.
        requests: Requests for the tool, which open a conversation.
        parameters: The entry of each parameter, by name.
        near_misses: Hard negatives: requests on the tool's topic that no tool serves.
        results: Sample results.
    """

    lists: dict[str, NonEmptyRawTemplates] = {}
    requests: RawTemplates = ()
    parameters: dict[str, ParameterEntry] = {}
    near_misses: tuple[NoCallEntry, ...] = ()
    results: tuple[ResultEntry, ...] = ()

    def merge_over(self, base: "ToolEntry") -> "ToolEntry":
        """Return this entry with what it omits taken from `base`."""
        return ToolEntry(
            lists=base.lists | self.lists,
            requests=self.requests or base.requests,
            parameters=_merge_entries(self.parameters, base.parameters),
            near_misses=(self if "near_misses" in self.model_fields_set else base).near_misses,
            results=self.results or base.results,
        )


def _merge_entries[EntryT: (ParameterEntry, ToolEntry)](
    overrides: dict[str, EntryT], base: dict[str, EntryT]
) -> dict[str, EntryT]:
    return base | {
        name: entry.merge_over(base.get(name, entry)) for name, entry in overrides.items()
    }


class Phrasebook(PhrasebookEntry):
    """The contents of a phrasebook file.

    Attributes:
        format_version: The version of the file format.
        language: The code of the language that the templates are in.
        schema_share: The fraction of conversations that use only schema-derived templates.
        lists: Named lists that every template can reference.
        tools: The entry of each tool, by name.
        no_calls: Negative examples that are unrelated to the tools.
    """

    format_version: Literal[1] = 1
    language: str = "en"
    schema_share: float = Field(default=0, ge=0, le=1)
    lists: dict[str, NonEmptyRawTemplates] = {}
    tools: dict[str, ToolEntry] = {}
    no_calls: tuple[NoCallEntry, ...] = ()

    def merge_over(self, base: "Phrasebook") -> "Phrasebook":
        """Return this phrasebook with what it omits taken from `base`."""
        return Phrasebook(
            language=self.language,
            schema_share=self.schema_share or base.schema_share,
            lists=base.lists | self.lists,
            tools=_merge_entries(self.tools, base.tools),
            no_calls=self.no_calls or base.no_calls,
        )

    def to_yaml(self) -> str:
        """Serialize the version, the language and every key that was set explicitly."""
        # Empty lists are written too; otherwise loading would refill them from the schemas.
        header = {"format_version": self.format_version, "language": self.language}
        return to_yaml(header | self.model_dump(mode="json", exclude_unset=True))


_CODE_FENCE = re.compile(r"^ ?```++ *+(\w*+).*+\n((?s:.*?))(?:^ ?```|\Z)", re.MULTILINE)


def strip_code_fences(text: str) -> str:
    """Extract the YAML from the Markdown code blocks in `text`, preserving its line numbers.

    Returns:
        The blocks that are tagged as YAML, else all blocks, else `text` unchanged.
    """
    blocks = list(_CODE_FENCE.finditer(text))
    parts, end = [], 0
    for block in [block for block in blocks if block[1].lower() in ("yaml", "yml")] or blocks:
        parts += ["\n" * text.count("\n", end, block.start(2)), block[2]]
        end = block.end(2)
    code = "".join(parts)
    return code if code.strip() else text


def read_phrasebook(path: Path) -> Phrasebook:
    """Load the phrasebook at `path`: YAML, or a chat assistant's reply with YAML code blocks.

    Raises:
        InputError: The file is unreadable, too large, or does not match the schema.
    """
    text = strip_code_fences(read_text(path, MAX_PHRASEBOOK_MEGABYTES))
    with add_error_context(path):
        return Phrasebook.model_validate(parse_yaml(text))
