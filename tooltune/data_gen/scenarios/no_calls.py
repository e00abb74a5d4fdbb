"""Negative examples (irrelevance detection): requests that no available tool serves.

Most text replies in the lexicons start with the same words ("I can"). Greedy decoding compares one
token at a time, so replies with many different openings would each lose to the single token that
opens a call. General questions have no template reply, so that training teaches neither a refusal
nor an invented answer; the base model answers them.

The `list_*` and `build_*` functions implement the two fields of `Scenario`.
"""

from collections import Counter

from tooltune.data_gen.call_sampler import ToolCallSampler, UserTurn
from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook, NoCallTemplates
from tooltune.data_gen.conversation_builder import ConversationBuilder
from tooltune.data_gen.scenarios.follow_ups import extract_nouns


def list_off_topic_requests(phrasebook: CompiledPhrasebook) -> list[tuple[NoCallTemplates, float]]:
    """List, with weights, the `no_calls` entries of `phrasebook` that have replies."""
    return [(entry, entry.weight) for entry in phrasebook.no_calls if entry.replies]


def list_near_misses(phrasebook: CompiledPhrasebook) -> list[tuple[NoCallTemplates, float]]:
    """List, with weights, the `near_misses` entries of `phrasebook` that have replies."""
    return [(entry, entry.weight) for entry in phrasebook.near_misses if entry.replies]


def list_general_questions(phrasebook: CompiledPhrasebook) -> list[tuple[NoCallTemplates, float]]:
    """List, with weights, the entries of `phrasebook` that the base model has to answer."""
    entries = (*phrasebook.no_calls, *phrasebook.near_misses)
    return [(entry, entry.weight) for entry in entries if not entry.replies]


def build_no_call(builder: ConversationBuilder, templates: NoCallTemplates) -> bool:
    """Add to `builder` a request from `templates`, and a text reply if they have any."""
    request = templates.requests.sample_segments(builder.rng, {})
    builder.add_user_message(UserTurn([request], request))
    if templates.replies:
        builder.add_assistant_message(templates.replies.sample_text(builder.rng))
    return True


def list_distinct_tools(phrasebook: CompiledPhrasebook) -> list[tuple[ToolCallSampler, float]]:
    """List the tools in `phrasebook` that no other can replace, as their names share no noun."""
    nouns = {sampler: extract_nouns(sampler.tool.name) for sampler in phrasebook.call_samplers}
    noun_counts = Counter(noun for tool_nouns in nouns.values() for noun in tool_nouns)
    return [
        (sampler, 1)
        for sampler, tool_nouns in nouns.items()
        if len(nouns) > 1 and all(noun_counts[noun] == 1 for noun in tool_nouns)
    ]


def build_unavailable_tool(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` a request for `sampler.tool` and a refusal; exclude it from the toolset."""
    arguments = sampler.sample_arguments(builder.context)
    builder.add_user_message(sampler.sample_request(arguments, (), builder.rng))
    builder.add_assistant_message(builder.sample_phrase("declined"))
    builder.excluded_tool = sampler.tool.name
    return True
