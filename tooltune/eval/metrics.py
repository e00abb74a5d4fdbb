"""Aggregate metrics: exact match, argument precision and recall, error rates, and slices."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from tooltune.eval.grading import CLARIFY_KIND, CheckResult, Prediction
from tooltune.eval.significance import PairedComparison, compare_paired
from tooltune.eval.summary import BASE, TUNED, LatencyStats, ModelMetrics, ModelSetup, SliceMetrics


class Correctness(NamedTuple):
    """Whether each model is correct on one item, and the template family that clusters it."""

    family: str | None
    by_model: Mapping[str, bool]


def compute_metrics(
    predictions: Sequence[Prediction], model: str, setup: ModelSetup, latency: LatencyStats | None
) -> ModelMetrics:
    """Return the metrics of `model` over `predictions`, with `setup` and `latency` copied in."""
    grades = [prediction.grades[model] for prediction in predictions]
    outputs = [prediction.outputs[model] for prediction in predictions]
    arguments = [argument for grade in grades for argument in grade.arguments]
    error_counts = Counter(grade.error_type for grade in grades)
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for expected, predicted in (pair for grade in grades for pair in grade.tool_pairs):
        confusion[expected][predicted] += 1
    unexpected_arguments = Counter(
        f"{argument.tool}.{argument.name}"
        for grade in grades
        for argument in grade.arguments
        if grade.error_type == "wrong_arguments" and not argument.expected
    )
    missed_calls, missed_questions, false_calls = [], [], []
    for prediction, grade in zip(predictions, grades, strict=True):
        if prediction.case.expected:
            missed_calls.append(grade.error_type == "missed_call")
        elif prediction.case.kind == CLARIFY_KIND:
            missed_questions.append(grade.error_type is not None)
        else:
            false_calls.append(grade.error_type is not None)
    case_count = len(predictions)
    return ModelMetrics(
        **setup.model_dump(),
        exact=error_counts[None] / case_count,
        right_tools=(error_counts[None] + error_counts["wrong_arguments"]) / case_count,
        broken=(error_counts["format_failure"] + error_counts["invalid_call"]) / case_count,
        format_failures=error_counts["format_failure"] / case_count,
        invalid_calls=error_counts["invalid_call"] / case_count,
        argument_precision=_compute_mean(arg.correct for arg in arguments if arg.predicted),
        argument_recall=_compute_mean(arg.correct for arg in arguments if arg.expected),
        false_calls=_compute_mean(false_calls),
        missed_questions=_compute_mean(missed_questions),
        missed_calls=_compute_mean(missed_calls),
        stopped_in_words=sum(
            output.cut_off and grade.error_type == "missed_call"
            for output, grade in zip(outputs, grades, strict=True)
        ),
        # The counts are 0 if a server does not report usage.
        prompt_tokens=_compute_mean(output.prompt_tokens for output in outputs) or None,
        reply_tokens=_compute_mean(output.reply_tokens for output in outputs) or None,
        latency=latency,
        faults={error: count for error, count in error_counts.most_common() if error},
        unwanted_arguments=dict(unexpected_arguments.most_common()),
        confusion={expected: dict(counts) for expected, counts in sorted(confusion.items())},
        gain=(
            None
            if model == TUNED
            else _compare_with_tuned(list(map(get_correctness, predictions)), model)
        ),
    )


def get_correctness(prediction: Prediction) -> Correctness:
    """Return whether each model in `prediction` is an exact match."""
    by_model = {model: prediction.is_exact_match(model) for model in prediction.outputs}
    return Correctness(prediction.case.family, by_model)


def compute_slice_metrics(items: Sequence[Correctness]) -> SliceMetrics:
    """Return each model's accuracy on the non-empty `items`, and the gain over the base model."""
    accuracies = {
        model: fmean(item.by_model[model] for item in items) for model in items[0].by_model
    }
    gain = _compare_with_tuned(items, BASE)
    return SliceMetrics.model_validate({"cases": len(items), "gain": gain, **accuracies})


def compute_check_metrics(results: Sequence[CheckResult]) -> SliceMetrics:
    """Return each model's pass rate on the non-empty `results` of episodes or probes."""
    items = []
    for result in results:
        by_model = {model: output.correct for model, output in result.outputs.items()}
        items.append(Correctness(result.case.family, by_model))
    return compute_slice_metrics(items)


def compute_slices(
    predictions: Sequence[Prediction],
    group_by: Callable[[Prediction], Iterable[tuple[str, Correctness]]],
) -> dict[str, SliceMetrics]:
    """Return the metrics of each slice that `group_by` puts `predictions` in, largest first."""
    slices: dict[str, list[Correctness]] = defaultdict(list)
    for prediction in predictions:
        for name, correctness in group_by(prediction):
            slices[name].append(correctness)
    names = sorted(slices, key=lambda name: (-len(slices[name]), name))
    return {name: compute_slice_metrics(slices[name]) for name in names}


def group_by_kind(prediction: Prediction) -> Iterator[tuple[str, Correctness]]:
    """Yield the kind of the case in `prediction`, with its exact-match correctness."""
    yield prediction.case.kind, get_correctness(prediction)


def group_by_tool(prediction: Prediction) -> Iterator[tuple[str, Correctness]]:
    """Yield each tool that the case in `prediction` expects, with its exact-match correctness."""
    for name in {call.name for call in prediction.case.expected}:
        yield name, get_correctness(prediction)


def group_by_parameter(prediction: Prediction) -> Iterator[tuple[str, Correctness]]:
    """Yield each required `tool.parameter` of `prediction`, and if it is correct in every call."""
    required = {
        (call.name, name)
        for call in prediction.case.expected
        for name, accepted_values in call.arguments.items()
        if None not in accepted_values
    }
    incorrect = {
        model: {(arg.tool, arg.name) for arg in grade.arguments if arg.expected and not arg.correct}
        for model, grade in prediction.grades.items()
    }
    for parameter in required:
        by_model = {model: parameter not in incorrect[model] for model in incorrect}
        yield ".".join(parameter), Correctness(prediction.case.family, by_model)


def _compare_with_tuned(items: Sequence[Correctness], baseline: str) -> PairedComparison:
    return compare_paired(
        [item.by_model[baseline] for item in items],
        [item.by_model[TUNED] for item in items],
        [item.family for item in items],
    )


def _compute_mean(values: Iterable[float]) -> float | None:
    samples = list(values)
    return fmean(samples) if samples else None
