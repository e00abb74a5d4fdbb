"""The data generation stage: builds a phrasebook for the tools, then a synthetic dataset from it.

Generation is call-first: a schema-valid call is sampled and a request is then rendered for it from
templates, so every label is correct by construction. No model is needed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tooltune.data_gen.conversation_generator import ConversationGenerator
from tooltune.data_gen.languages.base import Language
from tooltune.data_gen.languages.english import ENGLISH
from tooltune.data_gen.languages.korean import KOREAN
from tooltune.data_gen.output_samples import add_output_samples
from tooltune.data_gen.phrasebook import Phrasebook, read_phrasebook
from tooltune.data_gen.schema_expansion import check_schema_expansion
from tooltune.data_gen.splits import generate_splits
from tooltune.errors import InputError, add_error_context
from tooltune.runs.recipe import Recipe
from tooltune.runs.rows import Row, Split
from tooltune.runs.toolsets import Toolset
from tooltune.tools.tool import Tool

LANGUAGES = {"en": ENGLISH, "ko": KOREAN}


@dataclass(frozen=True)
class GeneratedDataset:
    """The output of data generation.

    Attributes:
        splits: The rows of the train, validation and test splits.
        toolsets: The tool lists that the rows reference, by name.
        questions: General questions without replies. The base model answers them before training,
            to provide distillation targets.
    """

    splits: dict[Split, list[Row]] = field(default_factory=dict)
    toolsets: dict[str, Toolset] = field(default_factory=dict)
    questions: list[Row] = field(default_factory=list)


def build_phrasebook(
    tools: Sequence[Tool],
    language: str | None,
    user_phrasebook_path: Path | None,
    system: str | None = None,
) -> Phrasebook:
    """Derive a phrasebook from the tool schemas, and merge the user's phrasebook over it.

    Args:
        tools: The tools to build entries for.
        language: A language code, or None to infer it as `resolve_language` does.
        user_phrasebook_path: The user's phrasebook file, if any.
        system: The app's system prompt, which may restrict when a search tool is called.

    Returns:
        A phrasebook with an entry for every tool.

    Raises:
        InputError: The file is invalid, the language is unsupported or conflicts with the file's,
            or a schema expands to too many fields.
    """
    phrasebook = read_phrasebook(user_phrasebook_path) if user_phrasebook_path else Phrasebook()
    with add_error_context(user_phrasebook_path or "tools"):
        code = resolve_language(tools, language, phrasebook)
    for tool in tools:
        check_schema_expansion(tool)
    from_schemas = get_language(code).build_schema_phrasebook(tools, system or "")
    from_schemas = add_output_samples(from_schemas, tools, get_language(code))
    if not user_phrasebook_path:
        return from_schemas
    return phrasebook.model_copy(update={"language": code}).merge_over(from_schemas)


def generate_dataset(
    tools: Sequence[Tool], phrasebook: Phrasebook, recipe: Recipe
) -> GeneratedDataset:
    """Generate the splits and the general questions. The same inputs give the same rows.

    Args:
        tools: The tools that the conversations call.
        phrasebook: A phrasebook with an entry for every tool, as `build_phrasebook` returns.
        recipe: Provides the seed, the row count, `mix` and the toolset options.

    Raises:
        InputError: The phrasebook is invalid for the tools, or a split would be empty.
    """
    with add_error_context(recipe.phrasebook or recipe.tools or "tools"):
        generator = create_conversation_generator(tools, phrasebook, recipe)
        splits = generate_splits(generator, recipe.rows, recipe.seed)
        if not all(splits.values()):
            raise InputError(
                "the phrasebook, `mix` and `tool_variants` allow too few distinct conversations "
                "to fill every split; add templates or kinds"
            )
    questions = _generate_general_questions(generator, recipe)
    return GeneratedDataset(splits, generator.toolset_sampler.toolsets, questions)


def create_conversation_generator(
    tools: Sequence[Tool], phrasebook: Phrasebook, recipe: Recipe
) -> ConversationGenerator:
    """Create the generator for `tools` and `recipe`, in the language of `phrasebook`."""
    return ConversationGenerator(tools, phrasebook, get_language(phrasebook.language), recipe)


def get_language(code: str) -> Language:
    """Return the language registered as `code`, or raise InputError if there is none."""
    if code not in LANGUAGES:
        raise InputError(
            f"requests cannot be generated in {code!r}; pass --language with one of: "
            + ", ".join(LANGUAGES)
        )
    return LANGUAGES[code]


def detect_language(tools: Sequence[Tool]) -> str:
    """Return "ko" if more than half of `tools` have Hangul in their description, else "en"."""
    korean_count = sum(bool(re.search("[가-힣]", tool.description)) for tool in tools)
    return "ko" if 2 * korean_count > len(tools) else "en"


def resolve_language(tools: Sequence[Tool], requested: str | None, phrasebook: Phrasebook) -> str:
    """Return the code `requested`, else the one in `phrasebook`, else the one detected in `tools`.

    Raises:
        InputError: `requested` differs from the language that the phrasebook declares.
    """
    declared = phrasebook.language if "language" in phrasebook.model_fields_set else None
    code = requested or declared or detect_language(tools)
    if declared not in (None, code):
        raise InputError(
            f"the phrasebook's language is {declared!r}, not {code!r}; "
            "change --language or the phrasebook's `language`"
        )
    return code


def _generate_general_questions(generator: ConversationGenerator, recipe: Recipe) -> list[Row]:
    """Generate at most one row per template family, so that no question repeats."""
    rng = Random(f"{recipe.seed} questions")
    target_count = round(recipe.rows * recipe.base_replies)
    rows_by_family: dict[str | None, Row] = {}
    for _ in range(target_count * 2):
        if len(rows_by_family) >= target_count:
            break
        instance = generator.sample_general_question(rng)
        if instance and (row := generator.generate_row(instance, rng)):
            rows_by_family.setdefault(row.family, row)
    return list(rows_by_family.values())
