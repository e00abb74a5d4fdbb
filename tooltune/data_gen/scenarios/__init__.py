"""The registry of conversation scenarios, one for each row kind, and their default mix.

To add a scenario, write its two functions, register it in `SCENARIOS`, and add its name to
`tooltune.runs.rows.RowKind`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.conversation_builder import ConversationBuilder
from tooltune.data_gen.scenarios import calls, clarification, follow_ups, no_calls
from tooltune.runs.rows import RowKind


@dataclass(frozen=True)
class Scenario:
    """One kind of conversation.

    Attributes:
        list_subjects: Lists what the conversation can be about, such as a tool or a pair of
            tools, each with a sampling weight.
        build: Adds the messages for one subject to the builder. Returns False if the sampled
            values do not fit the scenario, in which case the conversation is discarded.
        default_weight: The relative weight if the recipe's `mix` omits the kind, or a function
            that computes it.
    """

    list_subjects: Callable[[CompiledPhrasebook], Sequence[tuple[Any, float]]]
    build: Callable[[ConversationBuilder, Any], bool]
    default_weight: Callable[[CompiledPhrasebook], float] | float = 0


SCENARIOS: dict[RowKind, Scenario] = {
    "single": Scenario(calls.list_tools, calls.build_single_call, 65),
    "parallel": Scenario(calls.list_tools, calls.build_parallel_calls, 2),
    "tool_result": Scenario(calls.list_tools, calls.build_call_with_result, 5),
    "recovery": Scenario(calls.list_tools, calls.build_error_recovery, 1),
    "clarify": Scenario(
        clarification.list_askable_tools,
        clarification.build_clarification_question,
        lambda phrasebook: 14 * clarification.compute_clarification_weight(phrasebook),
    ),
    "multi_turn": Scenario(
        clarification.list_askable_tools,
        clarification.build_multi_turn_call,
        lambda phrasebook: 22 * clarification.compute_clarification_weight(phrasebook),
    ),
    "changed": Scenario(follow_ups.list_tools_with_parameters, follow_ups.build_changed_call, 1.5),
    "referred": Scenario(follow_ups.list_shared_arguments, follow_ups.build_referring_call, 0.75),
    "chained": Scenario(follow_ups.list_result_dependencies, follow_ups.build_chained_calls, 0.75),
    "no_call": Scenario(no_calls.list_off_topic_requests, no_calls.build_no_call, 8),
    "near_miss": Scenario(no_calls.list_near_misses, no_calls.build_no_call, 2),
    "not_offered": Scenario(no_calls.list_distinct_tools, no_calls.build_unavailable_tool, 0.5),
}
GENERAL_QUESTION = Scenario(no_calls.list_general_questions, no_calls.build_no_call)
"""A request without a reply, which the base model answers. It is not part of the mix."""


def compute_kind_ratios(
    mix: Mapping[RowKind, float], phrasebook: CompiledPhrasebook
) -> dict[RowKind, float]:
    """Return the fraction of rows of each kind.

    Args:
        mix: The fractions that the recipe sets. The other kinds divide the remainder in proportion
            to their default weights.
        phrasebook: The phrasebook that the default weights are computed for.
    """
    weights = {
        kind: weight(phrasebook) if callable(weight := scenario.default_weight) else weight
        for kind, scenario in SCENARIOS.items()
        if kind not in mix
    }
    scale = max(1 - sum(mix.values()), 0) / (sum(weights.values()) or 1)
    return {**{kind: weight * scale for kind, weight in weights.items()}, **mix}
