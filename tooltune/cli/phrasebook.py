"""`tooltune phrasebook`: the manual teacher workflow, for a chat assistant without an API."""

from collections.abc import Sequence
from pathlib import Path

from tooltune.data_gen.generate import LANGUAGES, build_phrasebook, detect_language
from tooltune.data_gen.phrasebook import MAX_PHRASEBOOK_MEGABYTES
from tooltune.data_gen.teacher.issues import IssueType, ValidationIssue, format_counts
from tooltune.data_gen.teacher.prompts import build_phrasebook_prompt
from tooltune.data_gen.teacher.validation import describe_coverage, validate_phrasebook
from tooltune.data_gen.teacher.yaml_recovery import parse_yaml_with_recovery
from tooltune.errors import InputError
from tooltune.storage.limits import read_system_prompt, read_text
from tooltune.terminal import log_info
from tooltune.tools.load import load_tools, split_patterns
from tooltune.tools.tool import Tool


def command(
    *,
    tools: Path,
    prompt: bool = False,
    check: Path | None = None,
    only: list[str] | None = None,
    language: str | None = None,
    system: Path | None = None,
) -> None:
    """Print a prompt that asks an LLM for a phrasebook, or validate its reply.

    Pass either --prompt or --check.

    Args:
        tools: Tools file.
        prompt: Print the prompt, to paste into any chat assistant.
        check: Phrasebook to validate. Prints every error, or else its coverage.
        only: Names or glob patterns of the tools to keep. Default: all.
        language: Language of the requests, en or ko. Default: the phrasebook's, else detected.
        system: File with the app's system prompt.
    """
    if prompt == (check is not None):
        raise InputError("pass either --prompt or --check PHRASEBOOK")
    selected_tools = load_tools(tools, split_patterns(only or ()), note=log_info)
    system_prompt = read_system_prompt(system) if system else None
    if check:
        _validate_file(check, selected_tools, language, system_prompt)
    else:
        print(
            build_phrasebook_prompt(
                selected_tools, language or detect_language(selected_tools), system_prompt
            )
        )


def _validate_file(
    path: Path, tools: Sequence[Tool], language: str | None, system: str | None
) -> None:
    raw, issues = parse_yaml_with_recovery(read_text(path, MAX_PHRASEBOOK_MEGABYTES))
    if not language and isinstance(raw, dict) and str(raw.get("language")) in LANGUAGES:
        language = raw["language"]
    result = validate_phrasebook(raw, tools, build_phrasebook(tools, language, None, system))
    issues += result.issues
    phrasebook = result.phrasebook
    if not (issues or phrasebook.tools or phrasebook.lists or phrasebook.no_calls):
        issues.append(ValidationIssue((), IssueType.NO_REQUEST, "the file has no templates"))
    for issue in issues:
        print(issue, flush=True)
    if issues:
        count = f"{len(issues)} error{'s' * (len(issues) > 1)}"
        raise InputError(f"{path}: {count}: {format_counts(issue.type for issue in issues)}")
    print(f"{path}: no errors")
    print(describe_coverage(phrasebook, tools))
