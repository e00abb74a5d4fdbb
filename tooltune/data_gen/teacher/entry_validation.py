"""Schema-independent validation of phrasebook entries: structure, templates and lists.

Validation never raises. Each method returns the valid part of its input and reports an issue for
the rest. In all of them, `raw` is unvalidated YAML data and `path` is its location.
"""

import json
import re
from collections.abc import Collection, Mapping
from random import Random
from typing import Any

from pydantic import ValidationError

from tooltune.data_gen.phrasebook import NoCallEntry, PhrasebookEntry, RawTemplates
from tooltune.data_gen.teacher.issues import EntryPath, IssueType, ValidationIssue, abbreviate_repr
from tooltune.data_gen.templates import Template, TemplateCompiler, join_segments
from tooltune.errors import InputError, format_suggestion, format_validation_error

SAMPLE_COUNT = 48
"""How many times a template is sampled for validation. A rare invalid branch can go undetected."""

_LIST_REFERENCE = re.compile(r"(?<!\\)<([^<>]*)>")
_MAX_LIST_DEPTH = 12
_NULLABLE_KEYS = {
    *"value say between step calendar days strftime role after same_length_as returns".split()
}


class EntryValidator:
    """Validates entries within one scope of lists.

    Attributes:
        compiler: Resolves the lists that templates may refer to.
        issues: Receives the issues. The validators of nested scopes share it.
    """

    def __init__(self, compiler: TemplateCompiler, issues: list[ValidationIssue]) -> None:
        self.compiler, self.issues = compiler, issues

    def report(self, path: EntryPath, issue_type: IssueType, message: str) -> None:
        """Add an issue with `issue_type` and `message` for the entry at `path`."""
        self.issues.append(ValidationIssue(path, issue_type, message))

    def expect_mapping(self, raw: Any, path: EntryPath) -> dict[str, Any]:
        """Return `raw` with string keys, or an empty dict if it is None or not a mapping."""
        if isinstance(raw, dict):
            return {str(key): value for key, value in raw.items()}
        if raw is not None:
            message = f"expected `key: value` lines, not {abbreviate_repr(raw)}"
            self.report(path, IssueType.MALFORMED_KEY, message)
        return {}

    def expect_list(self, raw: Any, path: EntryPath) -> list[Any]:
        """Return `raw`, or an empty list if it is None or not a list."""
        if isinstance(raw, list):
            return raw
        if raw is not None:
            message = f"expected a list, not {abbreviate_repr(raw)}"
            self.report(path, IssueType.MALFORMED_KEY, message)
        return []

    def filter_keys(
        self,
        raw: Any,
        path: EntryPath,
        known_keys: Collection[str],
        issue_type: IssueType = IssueType.UNKNOWN_KEY,
    ) -> dict[str, Any]:
        """Return the items of `raw` that have one of `known_keys` and a value.

        An unknown key is reported as `issue_type`.
        """
        valid = {}
        for key, value in self.expect_mapping(raw, path).items():
            is_nullable = issue_type is IssueType.UNKNOWN_KEY and key in _NULLABLE_KEYS
            if key not in known_keys:
                suggestion = format_suggestion(key, known_keys)
                self.report(path, issue_type, f"{issue_type} {abbreviate_repr(key)}{suggestion}")
            elif value is None and not is_nullable:
                self.report((*path, key), IssueType.MALFORMED_KEY, "has no value")
            else:
                valid[key] = value
        return valid

    def validate_model[Model: PhrasebookEntry](
        self, model_class: type[Model], raw: Any, path: EntryPath
    ) -> Model | None:
        """Return `raw` as a `model_class`, or None if it is invalid or not JSON-serializable."""
        try:
            json.dumps(raw, allow_nan=False)
            return model_class.model_validate(raw)
        except ValidationError as error:
            self.report(path, IssueType.MALFORMED_KEY, format_validation_error(error))
        except (TypeError, ValueError):
            self.report(path, IssueType.MALFORMED_KEY, "is not JSON-serializable")
        return None

    def validate_scalars(
        self,
        model_class: type[PhrasebookEntry],
        raw: Mapping[str, Any],
        path: EntryPath,
        *keys: str,
    ) -> dict[str, Any]:
        """Return those of `keys` that `raw` has and that are valid fields of `model_class`."""
        models = {
            key: self.validate_model(model_class, {key: raw[key]}, path)
            for key in keys
            if key in raw
        }
        return {key: getattr(model, key) for key, model in models.items() if model}

    def validate_templates(
        self,
        raw: Mapping[str, Any],
        key: str,
        path: EntryPath,
        allowed_slots: Collection[str] = (),
        value_slot: str = "",
        requires_value_slot: bool = False,
    ) -> dict[str, RawTemplates]:
        """Validate each template in `raw[key]`, with the options of `validate_template`.

        Returns:
            `key` with its valid templates, or an empty dict, which leaves `key` to the schemas.
        """
        path = (*path, key)
        valid = tuple(
            str(entry)
            for entry in self.expect_list(raw.get(key), path)
            if self.validate_template(entry, path, allowed_slots, value_slot, requires_value_slot)
        )
        # An explicit empty list disables the templates that the schemas generate.
        return {key: valid} if valid or (raw.get(key) == [] and key != "phrases") else {}

    def validate_template(
        self,
        raw: Any,
        path: EntryPath,
        allowed_slots: Collection[str] = (),
        value_slot: str = "",
        requires_value_slot: bool = False,
    ) -> Template | None:
        """Compile a template, and check its slots and that it never expands to nothing.

        Args:
            raw: The template source.
            path: The location of the list that contains it.
            allowed_slots: The slot names that it may use.
            value_slot: The slot name that `{}` stands for.
            requires_value_slot: Whether it must contain `value_slot`.

        Returns:
            The compiled template, or None if it is invalid.
        """
        if (template := self.compile_template(raw, path, value_slot)) is None:
            return None
        path = (*path, f"template {abbreviate_repr(raw)}")
        unknown_slots = sorted(template.slots - {*allowed_slots})
        for slot in unknown_slots:
            reason = (
                f"is unknown{format_suggestion(slot, allowed_slots)}"
                if allowed_slots
                else "is not allowed in this template"
            )
            self.report(path, IssueType.UNKNOWN_SLOT, f"the slot {{{slot}}} {reason}")
        if unknown_slots:
            return None
        if requires_value_slot and value_slot not in template.slots:
            self.report(path, IssueType.MISSING_VALUE_SLOT, "has no value slot; add {} to it")
        elif not requires_value_slot and _can_be_empty(template):
            self.report(path, IssueType.MALFORMED_TEMPLATE, "can expand to an empty string")
        else:
            return template
        return None

    def validate_no_calls(self, raw: Any, path: EntryPath) -> tuple[NoCallEntry, ...]:
        """Return the valid entries of `raw`, a `no_calls` or `near_misses` list."""
        valid = []
        for number, raw_entry in enumerate(self.expect_list(raw, path), 1):
            entry_path = (*path, f"entry {number}")
            entry = self.filter_keys(raw_entry, entry_path, NoCallEntry.model_fields)
            requests = self.validate_templates(entry, "requests", entry_path).get("requests")
            replies = self.validate_templates(entry, "replies", entry_path)
            if not entry.get("requests"):
                self.report(entry_path, IssueType.MALFORMED_KEY, "requires `requests`")
            # An entry that lost its replies would be treated as a general question.
            if requests and (replies or "replies" not in entry):
                valid.append(NoCallEntry(requests=requests, **replies))
        return tuple(valid)

    def validate_lists(
        self, raw: Any, path: EntryPath, base_lists: Mapping[str, RawTemplates]
    ) -> tuple["EntryValidator", dict[str, RawTemplates]]:
        """Validate a `lists` mapping in dependency order.

        Args:
            raw: The mapping from list names to templates.
            path: Its location.
            base_lists: The generated lists of the same scope, which `raw` may use or override.

        Returns:
            A validator whose scope includes these lists, and the valid lists.
        """
        pending = self.expect_mapping(raw, path)
        valid_lists: dict[str, RawTemplates] = {}

        def create_scope() -> EntryValidator:
            compiler = TemplateCompiler({**base_lists, **valid_lists}, self.compiler)
            return EntryValidator(compiler, self.issues)

        def visit_list(name: str, ancestors: tuple[str, ...]) -> None:
            list_path, stack = (*path, name), (*ancestors, name)
            raw_entries, valid_entries = pending.pop(name), []
            if not raw_entries:
                self.report(list_path, IssueType.MALFORMED_KEY, "has no entries")
            for entry in self.expect_list(raw_entries or None, list_path):
                references = _LIST_REFERENCE.findall(str(entry))
                if references and ({*references} & {*stack} or len(stack) > _MAX_LIST_DEPTH):
                    self.report(
                        (*list_path, f"template {abbreviate_repr(entry)}"),
                        IssueType.MALFORMED_TEMPLATE,
                        "the list has a cyclic reference, or lists are nested too deeply",
                    )
                    continue
                for reference in references:
                    if reference in pending:
                        visit_list(reference, stack)
                if create_scope().compile_template(entry, list_path):
                    valid_entries.append(str(entry))
            if valid_entries:
                valid_lists[name] = tuple(valid_entries)

        while pending:
            visit_list(next(iter(pending)), ())
        return create_scope(), valid_lists

    def compile_template(self, raw: Any, path: EntryPath, value_slot: str = "") -> Template | None:
        """Return `raw` compiled with `{}` as `value_slot`, or None if it does not compile."""
        if isinstance(raw, bool) or not isinstance(raw, str | int | float):
            message = f"{abbreviate_repr(raw)} is not a string; enclose it in double quotes"
            self.report(path, IssueType.MALFORMED_KEY, message)
            return None
        try:
            return self.compiler.compile([str(raw)], value_slot)
        except InputError as error:
            is_unknown_list = "no list is named" in str(error)
            issue_type = IssueType.UNKNOWN_LIST if is_unknown_list else IssueType.MALFORMED_TEMPLATE
            self.report(path, issue_type, str(error))
            return None


def _can_be_empty(template: Template) -> bool:
    rng = Random(0)
    return template.can_render(()) and not all(
        join_segments(template.sample_segments(rng, {})) for _ in range(SAMPLE_COUNT)
    )
