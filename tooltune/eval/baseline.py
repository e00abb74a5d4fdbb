"""A strong baseline: the base model's native prompt, and the search for its best prompt.

The candidates of the search are that prompt, and each call format with zero-shot and few-shot
prompts. They are ranked on validation cases, so the evaluation cases have no influence.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean

from tooltune.eval.grading import classify_reply
from tooltune.eval.summary import BasePrompt, PromptCandidate
from tooltune.eval.targets import MAX_TEXT_TOKENS, FewShotExample, LocalTarget
from tooltune.formats.registry import FORMATS
from tooltune.runs.cases import Case, load_held_out_cases
from tooltune.runs.rows import read_rows
from tooltune.runs.trained import TrainedRun, create_renderer
from tooltune.storage.json_io import to_json

_MAX_VALIDATION_CASES = 100
_MAX_CALL_EXAMPLES = 6
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def sample_validation_cases(run: TrainedRun) -> list[Case]:
    """Return a fixed sample of up to 100 cases from the validation split of `run`, if any."""
    if not run.directory.get_split_file("validation").exists():
        return []
    cases = load_held_out_cases(run.directory, "validation")
    return Random(0).sample(cases, min(len(cases), _MAX_VALIDATION_CASES))


def create_base_target(
    run: TrainedRun, tuned: LocalTarget, cases: Sequence[Case]
) -> tuple[LocalTarget, BasePrompt]:
    """Return the base model with its native prompt, and which prompt that is.

    A model without a native call format gets the run's format, with every description. If one of
    `cases` would then not fit the context window, it gets the run's prompt, with at least names.

    Args:
        run: The run.
        tuned: Its tuned model.
        cases: The cases that will be evaluated.
    """
    # Unlike a tuned model, a base may explain itself before it calls. Without a limit, its
    # text would take longer to generate than a CPU recipe takes to train.
    base = replace(tuned, tuned=False, preamble_factor=2)
    native_format = run.renderer.family.native_format
    target = _apply_format(run, base, native_format or run.recipe.format)
    has_full_listing = not native_format and run.recipe.tool_listing == "json"
    if not has_full_listing and target.fits_context(cases):
        return target, "native" if native_format else "described"
    if run.recipe.tool_listing == "none":
        named = _apply_format(run, base, run.recipe.format, "names")
        if named.fits_context(cases):
            return named, "names"
    return base, "tuned"


def select_baseline_prompt(
    run: TrainedRun,
    default_target: LocalTarget,
    validation_cases: Sequence[Case],
    eval_cases: Sequence[Case],
) -> tuple[LocalTarget, list[PromptCandidate]]:
    """Select the prompt that gives the base model the highest exact match on validation cases.

    Args:
        run: The run whose training rows supply the few-shot examples.
        default_target: The result of `create_base_target`. It wins ties.
        validation_cases: The cases that rank the prompts. Without any, no search is done.
        eval_cases: Cases that must fit the context window with the selected prompt.

    Returns:
        The base model with the selected prompt, and the result of every prompt that was tried.
    """
    if not validation_cases:
        return default_target, []
    trials = [
        (target, _evaluate_prompt(target, validation_cases, is_default=target is default_target))
        for target in _generate_targets(run, default_target)
        if target is default_target or target.fits_context(validation_cases)
    ]
    best_target, best_candidate = next(
        (target, candidate)
        for target, candidate in sorted(trials, key=lambda trial: -trial[1].exact)
        if target is default_target or target.fits_context(eval_cases)
    )
    best_candidate.chosen = True
    return best_target, [candidate for _, candidate in trials]


def _evaluate_prompt(
    target: LocalTarget, cases: Sequence[Case], is_default: bool
) -> PromptCandidate:
    format, example_count = target.chat_model.format, len(target.few_shot_examples)
    prompt = "its default prompt" if is_default else f"{format}, {example_count} examples"
    target = replace(target, max_text_tokens=MAX_TEXT_TOKENS, preamble_factor=1)
    outputs = target.generate_outputs(cases, f"Validating base with {prompt}")
    exact = fmean(
        classify_reply(output.reply, case) is None
        for output, case in zip(outputs, cases, strict=True)
    )
    return PromptCandidate(
        format=format, examples=example_count, own_prompt=is_default, exact=exact
    )


def _generate_targets(run: TrainedRun, default_target: LocalTarget) -> Iterator[LocalTarget]:
    yield default_target
    examples = _select_few_shot_examples(run)
    for format in dict.fromkeys([default_target.chat_model.format, *FORMATS]):
        target = _apply_format(run, default_target, format)
        if target.chat_model.renderer.template != default_target.chat_model.renderer.template:
            yield target
        if examples:
            yield replace(target, few_shot_examples=examples)


def _apply_format(
    run: TrainedRun, target: LocalTarget, format: str, listing: str = ""
) -> LocalTarget:
    # The run's own listing may have little more than names, which only the adapter has learned.
    listing = listing or ("json" if format == run.renderer.family.native_format else "described")
    recipe = run.recipe.model_copy(update={"format": format, "tool_listing": listing})
    renderer = create_renderer(recipe, run.renderer.tokenizer)
    return replace(target, chat_model=replace(target.chat_model, renderer=renderer, format=format))


def _select_few_shot_examples(run: TrainedRun) -> tuple[FewShotExample, ...]:
    """Return single calls, round-robin over the tools, with one no-call example in the middle."""
    examples_by_tool: dict[str, list[FewShotExample]] = {tool.name: [] for tool in run.tools}
    no_call_examples: list[FewShotExample] = []
    for row in read_rows(run.directory.get_split_file("train")).values():
        request, reply = row.messages[0], row.messages[-1]
        if len(row.messages) != 2 or request.role != "user":
            continue
        if row.kind == "no_call":
            no_call_examples.append((request, reply))
        # A date argument is correct only relative to its own row's current date.
        elif len(reply.calls) == 1 and not _ISO_DATE.search(to_json(reply.calls[0].arguments)):
            examples_by_tool.get(reply.calls[0].name, []).append((request, reply))
    selected = [
        examples[index]
        for index in range(_MAX_CALL_EXAMPLES)
        for examples in examples_by_tool.values()
        if index < len(examples)
    ][:_MAX_CALL_EXAMPLES]
    middle = len(selected) // 2
    return (*selected[:middle], *no_call_examples[:1], *selected[middle:]) if selected else ()
