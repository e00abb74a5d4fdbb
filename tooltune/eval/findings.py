"""The text that interprets an evaluation: verdict, warnings, notes and adjustments.

Backticks in the text mark commands and recipe keys, which the HTML report renders as code.
"""

from collections.abc import Iterator

from tooltune.eval.formatting import format_check_title, format_error_type, format_kind
from tooltune.eval.grading import BROKEN, NO_CALL
from tooltune.eval.summary import BASE, TUNED, EvalSummary, SliceMetrics
from tooltune.runs.trained import UNQUANTIZED_BASE_WARNING

CASE_SHEET_FILE = "your_cases.csv"
_FINDING_LABELS = {
    "better": "The tuned model is better",
    "worse": "The tuned model is worse",
    "same": "The tuned model is about as good as the base",
    "unclear": "Not enough to tell",
}
_MAX_LISTED_ERROR_TYPES = 3
_MAX_LISTED_PARAMETERS = 3
_STATIC_FIXES = {
    "false_call": "Add `near_misses` to the phrasebook, or raise `no_call` in `mix`.",
    "missed_call": "Add templates like these requests to the phrasebook, or use `--teacher`.",
    "missed_question": "The model guessed a value instead of asking. Raise `clarify` in `mix`.",
}


def format_comparison(summary: EvalSummary) -> str:
    """Return how the tuned model in `summary` compares with the base, with the 95% interval."""
    gain, cases = summary.gain, summary.cases_description
    if summary.origin == "generated":
        cases += ", and not tested on real requests"
    return f"{_FINDING_LABELS[gain.finding or 'unclear']}: {gain} in exact match, on {cases}."


def format_verdict(summary: EvalSummary) -> str:
    """Return the stored `verdict` of `summary`: the comparison, and the sample size it needs."""
    verdict = format_comparison(summary)
    if cases_needed := summary.gain.cases_needed:
        verdict += f" A conclusive result needs about {cases_needed:,} cases."
    return verdict


def list_warnings(summary: EvalSummary) -> Iterator[str]:
    """Yield the regressions and caveats in `summary` that matter regardless of the verdict."""
    if summary.unquantized_base:
        yield UNQUANTIZED_BASE_WARNING
    if summary.tuned.exact <= summary.never_calling < 1:
        yield "The tuned model is no better than a model that never calls a tool."
    kinds = {format_kind(kind): metrics for kind, metrics in summary.kinds.items()}
    for name, metrics in (kinds | summary.tools).items():
        if _is_regression(metrics):
            yield f"{name}: worse after tuning, {metrics.gain}."
    for name, metrics in summary.checks.items():
        if _is_regression(metrics):
            yield f"{format_check_title(name)}: worse after tuning, {metrics.gain}."


def list_notes(summary: EvalSummary) -> Iterator[str]:
    """Yield the context for the metrics in `summary`, starting with the no-call baseline."""
    yield f"A model that never calls a tool scores {summary.never_calling:.1%}."
    yield _describe_overlap(summary)
    yield _describe_baseline_prompt(summary)
    if truncated_count := summary.base.stopped_in_words:
        yield (
            f"Where a call was expected, {truncated_count:,} of the base model's replies were "
            "still text at the token limit of a reply. They count as missed calls."
        )
    if old := summary.old:
        yield f"Against the old adapter ({old.model}, {old.format} calls): {old.gain}."
    for other in summary.others.values():
        if other.host:
            yield f"Against {other.model} at {other.host}: {other.gain}."


def list_adjustments(summary: EvalSummary) -> Iterator[tuple[str, str]]:
    """Yield a title and a change to the phrasebook or recipe for the errors in `summary`."""
    for error_type in list(summary.tuned.faults)[:_MAX_LISTED_ERROR_TYPES]:
        yield format_error_type(error_type), _suggest_fix(error_type, summary)
    regressions = {name for name, metrics in summary.checks.items() if _is_regression(metrics)}
    if any(name.startswith("general") for name in regressions):
        yield "Reduce forgetting", "Raise `base_replies`, or lower `learning_rate`."
    if any(name.startswith("unseen") for name in regressions):
        yield "Retrain when the tools change", "Pass this run as `--from`."
    if "episodes" in regressions:
        yield "Train on more tool results", "Raise `tool_result` in `mix`."


def _is_regression(metrics: SliceMetrics) -> bool:
    return metrics.gain is not None and metrics.gain.finding == "worse"


def _describe_overlap(summary: EvalSummary) -> str:
    overlap_count, unseen = summary.seen_in_training, summary.without_overlap
    if overlap_count is None:
        return "The training data is missing, so overlap with it was not checked."
    if not overlap_count:
        return "No case repeats a request of the training data."
    if not unseen:
        return "Every case repeats a request of the training data, so this measures memorization."
    return (
        f"{overlap_count:,} of the cases repeat a request of the training data. On the other "
        f"{unseen.cases:,}, the base model scores {unseen.get_accuracy(BASE):.1%} and the tuned "
        f"model {unseen.get_accuracy(TUNED):.1%}: {unseen.gain}."
    )


def _describe_baseline_prompt(summary: EvalSummary) -> str:
    prompt = {
        "native": "its own chat template and call format, with full schemas",
        "described": "the run's call format, with every type and description",
        "names": "the run's call format with names only, because the descriptions do not fit",
    }.get(summary.base_prompt or "", "the tuned model's prompt")
    default = f"The base model used {prompt}"
    if not summary.full:
        return f"{default}; `--full` selects its best one."
    if not summary.base_candidates:
        return f"{default}, because the run has no validation set."
    [best] = (candidate for candidate in summary.base_candidates if candidate.chosen)
    custom = f"The base model used {best.format} calls and {best.examples or 'no'} examples"
    return (
        f"{default if best.own_prompt else custom}: the best of {len(summary.base_candidates)} "
        f"prompts on {summary.validation_cases} validation cases."
    )


def _suggest_fix(error_type: str, summary: EvalSummary) -> str:
    if error_type == "wrong_arguments":
        return _suggest_argument_fix(summary)
    if error_type == "wrong_tool":
        return _suggest_tool_fix(summary)
    if error_type in ("format_failure", "invalid_call"):
        if not summary.grammar:
            return "Set `grammar: true`, which constrains decoding to the format and the schemas."
        return (
            "Even with the grammar, a value can reach the token limit. Train on more `rows`, or "
            "use a larger model."
        )
    return _STATIC_FIXES[error_type]


def _suggest_argument_fix(summary: EvalSummary) -> str:
    error_counts = {name: metrics.count_failures() for name, metrics in summary.parameters.items()}
    ranked = sorted(filter(error_counts.get, error_counts), key=lambda name: -error_counts[name])
    sentences = []
    if ranked:
        names = ", ".join(f"`{name}`" for name in ranked[:_MAX_LISTED_PARAMETERS])
        sentences.append(f"Add values and phrases for {names} to the phrasebook.")
    for name, count in list(summary.tuned.unwanted_arguments.items())[:1]:
        sentences.append(f"`{name}` was predicted but not expected in {count:,} of them.")
    return " ".join(sentences)


def _suggest_tool_fix(summary: EvalSummary) -> str:
    confusions = [
        (count, expected, predicted)
        for expected, row in summary.tuned.confusion.items()
        for predicted, count in row.items()
        if predicted != expected and not {expected, predicted} & {NO_CALL, BROKEN}
    ]
    if not confusions:
        return "The model made too many or too few calls. Raise `parallel` in `mix`."
    _, expected, predicted = max(confusions)
    return (
        f"Most often the model called `{predicted}` instead of `{expected}`. Make their "
        "descriptions, and their requests in the phrasebook, more distinct."
    )
