"""Slot-filling scenarios: a request omits required arguments, and the assistant asks for them.

The `list_*` and `build_*` functions implement the two fields of `Scenario`.
"""

from tooltune.data_gen.call_sampler import SampledArguments, ToolCallSampler
from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.conversation_builder import ConversationBuilder
from tooltune.data_gen.scenarios.calls import compute_tool_weight
from tooltune.data_gen.templates import Segment

# The probability that an optional argument is deferred from the request to the first answer.
_DEFERRAL_PROBABILITY = 0.3
# The probability that a user's answer also corrects an argument from an earlier turn.
_CORRECTION_PROBABILITY = 0.08
_MAX_PARAMETERS_PER_QUESTION = 3
# The probability that a conversation uses canonical questions (fixed phrasing and order).
# Randomly sampled phrasing is unpredictable, and its gradients would dominate those of the calls.
# So most questions are a deterministic function of the missing parameters, and the remainder keep
# other phrasings in distribution.
_CANONICAL_QUESTION_PROBABILITY = 0.75


def list_askable_tools(phrasebook: CompiledPhrasebook) -> list[tuple[ToolCallSampler, float]]:
    """List, with weights, the tools in `phrasebook` whose requests can omit a required argument."""
    return [
        (sampler, _compute_asking_weight(sampler))
        for sampler in phrasebook.call_samplers
        if _can_omit_required(sampler)
    ]


def lacks_incomplete_requests(phrasebook: CompiledPhrasebook) -> bool:
    """Return whether a tool in `phrasebook` has askable parameters but no request omits one."""
    return any(
        sampler.askable_parameters and not _can_omit_required(sampler)
        for sampler in phrasebook.call_samplers
    )


def compute_clarification_weight(phrasebook: CompiledPhrasebook) -> float:
    """Return a weight from 0 to 1 that grows with the askable parameters per tool in `phrasebook`.

    This scales the default weights of `clarify` and `multi_turn`, because too many such rows teach
    the model to ask unnecessary questions.
    """
    samplers = phrasebook.call_samplers
    return sum(map(_compute_asking_weight, samplers)) / sum(map(compute_tool_weight, samplers))


def build_clarification_question(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` an incomplete request for `sampler.tool` and one or two question turns.

    The conversation ends with a question and has no call. Returns False if no request template
    matches the sampled arguments.
    """
    return _build_slot_filling(builder, sampler, max_questions=builder.rng.choice([1, 1, 2]))


def build_multi_turn_call(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` an incomplete request for `sampler.tool`, the questions, and the call.

    Returns False if no request template matches the sampled arguments.
    """
    return _build_slot_filling(builder, sampler, max_questions=None)


def _compute_asking_weight(sampler: ToolCallSampler) -> float:
    """Scale with the tool's weight in other rows, or a simple tool would mostly be asked about."""
    required_ratio = min(len(sampler.askable_parameters) / _MAX_PARAMETERS_PER_QUESTION, 1)
    return compute_tool_weight(sampler) * required_ratio


def _can_omit_required(sampler: ToolCallSampler) -> bool:
    return any(
        sampler.can_request(sampler.parameters.keys() - {name})
        for name in sampler.askable_parameters
    )


def _build_slot_filling(
    builder: ConversationBuilder, sampler: ToolCallSampler, max_questions: int | None
) -> bool:
    """Add an incomplete request to `builder`, then alternate questions and user answers.

    If `max_questions` is None, the conversation ends with the call. Otherwise it ends with a
    question, after at most `max_questions` question turns. Returns False if no request template
    matches the sampled arguments.
    """
    rng, arguments = builder.rng, sampler.sample_arguments(builder.context)
    askable, required = sampler.askable_parameters, sampler.tool.required
    missing = rng.sample(askable, rng.randint(1, len(askable)))
    deferred = [n for n in arguments if n not in required and rng.random() < _DEFERRAL_PROBABILITY]
    initial = {name: arguments[name] for name in arguments if name not in (*missing, *deferred)}
    if not sampler.can_request(initial):
        return False
    # The request may allude to a missing argument without giving it: "book a table there".
    stated = builder.add_user_message(builder.sample_request(sampler, initial, deferred))
    question_count, is_canonical = 0, rng.random() < _CANONICAL_QUESTION_PROBABILITY
    while missing:
        if is_canonical:
            missing.sort(key=askable.index)
            asked = missing[:_MAX_PARAMETERS_PER_QUESTION]
        else:
            asked = missing[: rng.randint(1, _MAX_PARAMETERS_PER_QUESTION)]
        prefix = builder.sample_phrase("before_question")
        questions = [sampler.sample_question(name, None if is_canonical else rng) for name in asked]
        builder.add_assistant_message(prefix, *questions)
        question_count += 1
        # Users answer part of a question, or more than was asked.
        answered_count = rng.choice([len(asked), len(missing), max(len(asked) - 1, 1), 1])
        if max_questions and (question_count == max_questions or answered_count == len(missing)):
            return True
        answered = missing[:answered_count] + deferred
        missing, deferred = missing[answered_count:], []
        turn = sampler.sample_answer({name: arguments[name] for name in answered}, asked, rng)
        if stated and rng.random() < _CORRECTION_PROBABILITY:
            arguments = _append_correction(
                builder, sampler, arguments, rng.choice(stated), turn.sentences
            )
        stated += builder.add_user_message(turn, "before_answer")
    builder.add_calls((sampler, arguments))
    return True


def _append_correction(
    builder: ConversationBuilder,
    sampler: ToolCallSampler,
    arguments: SampledArguments,
    name: str,
    sentences: list[list[Segment]],
) -> SampledArguments:
    """Append to `sentences` a new value for the argument `name`; return the updated arguments."""
    changed = sampler.resample_argument(arguments, name, builder.context)
    if changed is None:
        return arguments
    first, *rest = sampler.sample_answer({name: changed[name]}, (), builder.rng).sentences
    sentences += [[*builder.sample_phrase("before_change"), " ", *first], *rest]
    return changed
