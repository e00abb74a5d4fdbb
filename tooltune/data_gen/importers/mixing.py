"""Mixing imported conversations with generated rows, with decontamination across the splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from tooltune.data_gen.generate import GeneratedDataset
from tooltune.data_gen.importers.conversation import ImportedConversation
from tooltune.data_gen.importers.holdout import (
    Messages,
    collect_single_turn_requests,
    split_dataset,
)
from tooltune.runs.argument_order import apply_argument_order
from tooltune.runs.cases import Case, split_conversation
from tooltune.runs.deduplication import compute_request_keys
from tooltune.runs.recipe import Recipe
from tooltune.runs.rows import ALL_TOOLS, Row, Split
from tooltune.runs.toolsets import Toolset
from tooltune.tools.tool import Tool


@dataclass(frozen=True)
class MixedDataset:
    """A run's complete dataset.

    Attributes:
        splits: The rows of each non-empty split.
        toolsets: The toolsets that the rows refer to, by name.
        cases: The held-out imported conversations.
        excluded_row_count: The number of generated rows that were removed because they duplicate
            an imported request of another split.
    """

    splits: dict[Split, list[Row]]
    toolsets: dict[str, Toolset]
    cases: list[Case]
    excluded_row_count: int


def mix_datasets(
    generated: GeneratedDataset,
    imported: Sequence[ImportedConversation],
    tools: Sequence[Tool],
    recipe: Recipe,
) -> MixedDataset:
    """Split the imported conversations and combine them with the generated rows.

    Args:
        generated: The generated splits. If it is empty, `imported` supplies every split.
        imported: The imported conversations.
        tools: The run's tools.
        recipe: Provides `holdout`, `seed`, `argument_order` and `date_in_prompt`.

    Returns:
        The dataset, in which no generated training row duplicates a held-out request and no
        generated test row duplicates an imported training request.
    """
    toolsets = {ALL_TOOLS: Toolset(tools)} | generated.toolsets
    if not imported:
        return MixedDataset(generated.splits, toolsets, [], 0)
    toolset_names = {toolset: name for name, toolset in toolsets.items()}
    message_lists = [conversation.messages for conversation in imported]
    indices = split_dataset(
        message_lists, recipe.holdout, recipe.seed, with_validation=not generated.splits
    )

    def build_rows(selected: list[int]) -> list[Row]:
        return [
            Row(
                apply_argument_order(conversation.messages, recipe),
                conversation.kind,
                toolset_names.setdefault(conversation.tools, f"imported-{len(toolset_names)}"),
                conversation.today if recipe.date_in_prompt else None,
            )
            for conversation in (imported[index] for index in selected)
        ]

    def decontaminate_rows(rows: list[Row], against: list[int]) -> list[Row]:
        single_turn = collect_single_turn_requests(message_lists[index] for index in against)
        keys = {key for index in against for key in compute_request_keys(message_lists[index])}
        return [
            row for row in rows if keys.isdisjoint(compute_request_keys(row.messages, single_turn))
        ]

    splits: dict[Split, list[Row]]
    if generated.splits:
        splits = {
            "train": decontaminate_rows(generated.splits["train"], against=indices.cases),
            "validation": generated.splits["validation"],
            "test": decontaminate_rows(generated.splits["test"], against=indices.train),
        }
        excluded_row_count = sum(
            len(generated.splits[split]) - len(rows) for split, rows in splits.items()
        )
    else:
        splits = {
            "train": [],
            "validation": build_rows(indices.validation),
            "test": build_rows(indices.cases),
        }
        excluded_row_count = 0
    splits["train"] += build_rows(indices.train)
    Random(f"{recipe.seed} mix").shuffle(splits["train"])
    return MixedDataset(
        splits={split: rows for split, rows in splits.items() if rows},
        toolsets={name: toolset for toolset, name in toolset_names.items()},
        # A case's id is its line number in `imported.jsonl`.
        cases=[_build_case(imported[index], f"imported-{index + 1}") for index in indices.cases],
        excluded_row_count=excluded_row_count,
    )


def select_training_conversations(
    imported: Sequence[ImportedConversation], recipe: Recipe
) -> list[Messages]:
    """Return the messages of the `imported` conversations that `recipe` puts in the train split.

    Only these may contribute templates or few-shot examples. Any other would leak a held-out case.
    """
    message_lists = [conversation.messages for conversation in imported]
    indices = split_dataset(
        message_lists, recipe.holdout, recipe.seed, with_validation=not recipe.rows
    )
    return [message_lists[index] for index in indices.train]


def _build_case(conversation: ImportedConversation, case_id: str) -> Case:
    messages, expected = split_conversation(conversation.messages)
    return Case(
        case_id, conversation.kind, messages, expected, conversation.tools, conversation.today
    )
