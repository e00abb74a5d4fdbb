"""Scenarios whose second call depends on the first: changed arguments, coreference and chaining.

The `list_*` and `build_*` functions implement the two fields of `Scenario`.
"""

import re
from dataclasses import dataclass

from inflection import singularize, underscore

from tooltune.data_gen.argument_sampler import SampledArgument
from tooltune.data_gen.call_sampler import SampledArguments, ToolCallSampler, UserTurn
from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.conversation_builder import ConversationBuilder
from tooltune.data_gen.scenarios.calls import compute_tool_weight, concatenate_turns
from tooltune.errors import InputError

_STOP_WORDS = {"id", "name", "number", "title", "get", "list", "by", "to", "for", "of"}


@dataclass(frozen=True)
class ArgumentDependency:
    """A value that flows from one tool's call or result into an argument of another tool.

    Attributes:
        source_tool: The tool that is called first.
        source_name: Its parameter or result field that has the value.
        target_tool: The tool that is called second.
        target_name: Its parameter that receives the value.
    """

    source_tool: ToolCallSampler
    source_name: str
    target_tool: ToolCallSampler
    target_name: str


def list_tools_with_parameters(
    phrasebook: CompiledPhrasebook,
) -> list[tuple[ToolCallSampler, float]]:
    """List, with weights, the tools in `phrasebook` that have at least one parameter."""
    return [(s, compute_tool_weight(s)) for s in phrasebook.call_samplers if s.parameters]


def build_changed_call(builder: ConversationBuilder, sampler: ToolCallSampler) -> bool:
    """Add to `builder` a call to `sampler.tool`, then a repeat with one argument changed or new."""
    rng, first = builder.rng, sampler.sample_arguments(builder.context)
    name = rng.choice([*first, *first, *sampler.parameters])
    if (second := sampler.resample_argument(first, name, builder.context)) is None:
        return False
    builder.add_result_and_answer(sampler, builder.add_request_and_call(sampler, first))
    role = sampler.parameters[name].role
    # A bare value identifies its parameter only if no other parameter has the same role.
    has_unique_role = role and sum(p.role == role for p in sampler.parameters.values()) == 1
    if has_unique_role and name in first and rng.random() < 0.4:
        sentence = builder.sample_phrase("what_about", value=second[name].surface_form)
        builder.add_user_message(UserTurn([sentence]), "before_answer")
    else:
        turn = sampler.sample_answer({name: second[name]}, (), rng)
        builder.add_user_message(turn, "before_change")
    builder.add_calls((sampler, second))
    return True


def list_shared_arguments(phrasebook: CompiledPhrasebook) -> list[tuple[ArgumentDependency, float]]:
    """List the parameter pairs of two tools in `phrasebook` that have the same name or role."""
    dependencies = []
    for target, name in _list_referable_parameters(phrasebook):
        role = target.parameters[name].role
        for source in phrasebook.call_samplers:
            matches = [
                source_name
                for source_name, parameter in source.parameters.items()
                if source_name == name or (role and parameter.role == role)
            ]
            # With two matches, a reference such as "that city" would be ambiguous.
            if source is not target and len(matches) == 1:
                dependencies.append((ArgumentDependency(source, matches[0], target, name), 1.0))
    return dependencies


def build_referring_call(builder: ConversationBuilder, dependency: ArgumentDependency) -> bool:
    """Add to `builder` two calls that share the value in `dependency`: "and the weather there?"."""
    source, name = dependency.source_tool, dependency.source_name
    argument = source.parameters[name].sample(builder.context)
    first = _try_sample_arguments(builder, source, name, argument)
    second = first and _sample_target_arguments(builder, dependency, first[name])
    if not first or not second:
        return False
    builder.add_result_and_answer(source, builder.add_request_and_call(source, first))
    turn = builder.sample_request(dependency.target_tool, second)
    builder.add_user_message(turn, "before_next", references=[dependency.target_name])
    builder.add_calls((dependency.target_tool, second))
    return True


def list_result_dependencies(
    phrasebook: CompiledPhrasebook,
) -> list[tuple[ArgumentDependency, float]]:
    """List the result fields of tools in `phrasebook` that another tool takes as an argument.

    A tool without sample results is assumed to return the entities that its name mentions.
    """
    nouns = {sampler: extract_nouns(sampler.tool.name) for sampler in phrasebook.call_samplers}
    dependencies = []
    for target, name in _list_referable_parameters(phrasebook):
        target_nouns = extract_nouns(name) or nouns[target]
        for source in phrasebook.call_samplers:
            results = source.result_sampler
            returns_value = (
                results.has_field(name) if results.has_samples else target_nouns & nouns[source]
            )
            if returns_value and source is not target and name not in source.parameters:
                dependencies.append((ArgumentDependency(source, name, target, name), 1.0))
    return dependencies


def build_chained_calls(builder: ConversationBuilder, dependency: ArgumentDependency) -> bool:
    """Add to `builder` two calls; the second takes the result field that `dependency` names."""
    source, target, name = dependency.source_tool, dependency.target_tool, dependency.target_name
    argument = target.parameters[name].sample(builder.context)
    second = _sample_target_arguments(builder, dependency, argument)
    if second is None:
        return False
    first, required_fields = source.sample_arguments(builder.context), {name: second[name].value}
    first_turn = builder.sample_request(source, first)
    second_turn = builder.sample_request(target, second)
    if name not in first and builder.rng.random() < 0.4:
        turn = concatenate_turns(builder, first_turn, second_turn, "then")
        builder.add_user_message(turn, references=[name])
        builder.add_result(source, builder.add_calls((source, first)), required_fields)
    else:
        builder.add_user_message(first_turn)
        builder.add_result_and_answer(source, builder.add_calls((source, first)), required_fields)
        builder.add_user_message(second_turn, "before_next", references=[name])
    builder.add_calls((target, second))
    return True


def extract_nouns(name: str) -> set[str]:
    """Return the singular words of the identifier `name`, without generic ones such as "get"."""
    return {singularize(word) for word in re.findall(r"[^\W_]+", underscore(name))} - _STOP_WORDS


def _list_referable_parameters(phrasebook: CompiledPhrasebook) -> list[tuple[ToolCallSampler, str]]:
    return [
        (sampler, name)
        for sampler in phrasebook.call_samplers
        for name, parameter in sampler.parameters.items()
        if parameter.references
    ]


def _sample_target_arguments(
    builder: ConversationBuilder, dependency: ArgumentDependency, antecedent: SampledArgument
) -> SampledArguments | None:
    """Sample the second call, with a reference to `antecedent` as that value's surface form."""
    parameter = dependency.target_tool.parameters[dependency.target_name]
    assert parameter.references
    reference = parameter.references.sample_text(builder.rng)
    argument = SampledArgument(antecedent.value, reference, parameter.phrases)
    return _try_sample_arguments(builder, dependency.target_tool, dependency.target_name, argument)


def _try_sample_arguments(
    builder: ConversationBuilder, sampler: ToolCallSampler, name: str, argument: SampledArgument
) -> SampledArguments | None:
    try:
        return sampler.sample_arguments(builder.context, {name: argument})
    except InputError:
        # One tool's value may be invalid for another tool's schema.
        return None
