"""Scenarios with complete requests: single calls, parallel calls, tool results and error recovery.

The `list_*` and `build_*` functions implement the two fields of `Scenario`.
"""

from tooltune.data_gen.argument_sampler import SampledArgument
from tooltune.data_gen.call_sampler import SampledArguments, ToolCallSampler, UserTurn
from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.conversation_builder import ConversationBuilder
from tooltune.data_gen.templates import join_segments
from tooltune.storage.json_io import to_json
from tooltune.tools.schema.traversal import get_enum_values


def compute_tool_weight(sampler: ToolCallSampler) -> int:
    """Return the sampling weight of `sampler.tool`. More parameters need more training rows."""
    return 3 + min(len(sampler.parameters), 10)


def list_tools(phrasebook: CompiledPhrasebook) -> list[tuple[ToolCallSampler, float]]:
    """List every tool in `phrasebook` with its sampling weight."""
    return [(sampler, compute_tool_weight(sampler)) for sampler in phrasebook.call_samplers]


def build_single_call(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` a request and one call to `sampler.tool`."""
    builder.add_request_and_call(sampler, sampler.sample_arguments(builder.context))
    return True


def build_call_with_result(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` a request, a call to `sampler.tool`, its result and an answer."""
    call = builder.add_request_and_call(sampler, sampler.sample_arguments(builder.context))
    builder.add_result_and_answer(sampler, call)
    return True


def build_parallel_calls(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` two calls in one turn, the first of them to `sampler.tool`.

    The user message is one request with two values ("in Oslo and Bergen"), or two requests.
    """
    rng, context = builder.rng, builder.context
    first = sampler.sample_arguments(context)
    # In free text, "tea and cake" may be one value. With a role or an enum it must be two.
    listable = [name for name in _get_string_names(first) if _has_role_or_enum(sampler, name)]
    if listable and rng.random() < 0.5:
        name = rng.choice(listable)
        if (second := sampler.resample_argument(first, name, context)) is None:
            return False
        text = context.language.format_list([first[name].surface_form, second[name].surface_form])
        combined = SampledArgument(None, text, first[name].phrases)
        builder.add_user_message(builder.sample_request(sampler, first | {name: combined}))
        builder.add_calls((sampler, first), (sampler, second))
        return True
    other = rng.choice(builder.phrasebook.call_samplers)
    second = other.sample_arguments(context)
    if other is sampler and all(
        name in second and second[name].value == argument.value for name, argument in first.items()
    ):
        return False
    turns = builder.sample_request(sampler, first), builder.sample_request(other, second)
    builder.add_user_message(concatenate_turns(builder, *turns, "also"))
    builder.add_calls((sampler, first), (other, second))
    return True


def build_error_recovery(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` a call to `sampler.tool` that fails, and the assistant's recovery.

    If the tool rejects a value, the assistant asks the user for another. After a transient error
    it retries once.
    """
    rng, arguments = builder.rng, sampler.sample_arguments(builder.context)
    call = builder.add_request_and_call(sampler, arguments)

    def add_error_result(error: str) -> None:
        builder.add_tool_message(call, rng.choice([to_json({"error": error}), f"Error: {error}"]))

    names = _get_string_names(arguments)
    if names and rng.random() < 0.6:
        name = rng.choice(names)
        changed = sampler.resample_argument(arguments, name, builder.context)
        if changed is None:
            return False
        value = arguments[name].value
        add_error_result(join_segments(builder.sample_phrase("value_error", value=value)))
        explanation = builder.sample_phrase("value_refused", value=value)
        builder.add_assistant_message(explanation, sampler.sample_question(name, None))
        answer = sampler.sample_answer({name: changed[name]}, [name], rng)
        builder.add_user_message(answer, "before_answer")
        builder.add_calls((sampler, changed))
        return True
    error = join_segments(builder.sample_phrase("passing_error"))
    add_error_result(error)
    call = builder.add_calls((sampler, arguments))
    if rng.random() < 0.5:
        builder.add_result_and_answer(sampler, call)
    else:
        add_error_result(error)
        builder.add_assistant_message(builder.sample_phrase("gave_up", error=error))
    return True


def concatenate_turns(
    builder: ConversationBuilder, first: UserTurn, second: UserTurn, connective_list: str
) -> UserTurn:
    """Join two requests into one turn.

    Args:
        builder: Provides the phrasebook and the random generator.
        first: The first request.
        second: The second request.
        connective_list: The name of the list that the connective is sampled from.
    """
    head, *rest = second.sentences
    head = [*builder.sample_phrase(connective_list), " ", *head]
    if not builder.context.language.verb_last and builder.rng.random() < 0.6:
        joined = [*first.sentences[-1], builder.rng.choice([" ", ", "]), *head]
        return UserTurn([*first.sentences[:-1], joined, *rest], first.opening)
    return UserTurn([*first.sentences, head, *rest], first.opening)


def _get_string_names(arguments: SampledArguments) -> list[str]:
    return [name for name, argument in arguments.items() if isinstance(argument.value, str)]


def _has_role_or_enum(sampler: ToolCallSampler, name: str) -> bool:
    return bool(sampler.parameters[name].role or get_enum_values(sampler.tool.properties[name]))
