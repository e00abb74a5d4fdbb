"""The schema of `summary.json`.

Field names are stored keys. Older files lack the fields that have a default.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tooltune.errors import add_error_context
from tooltune.eval.significance import PairedComparison
from tooltune.storage.json_io import read_json

# Model names. `old` is the tuned model of the run that `--from` names.
BASE, TUNED, OLD = "base", "tuned", "old"

BasePrompt = Literal["native", "described", "names", "tuned"]


class ModelSetup(BaseModel):
    """A model and its inference settings. A hosted model has only `model` and `host`."""

    model: str | None = None
    host: str | None = None
    format: str | None = None
    grammar: bool | None = None
    examples: int | None = None
    """The number of few-shot examples."""


class LatencyStats(BaseModel):
    """The latency in seconds of `requests` requests at batch size 1, with a warm prefix cache."""

    requests: int
    median: float
    slowest: float


class ModelMetrics(ModelSetup):
    """The metrics of one model. Rates are fractions, and None if their denominator is 0."""

    exact: float
    """The exact match rate."""
    right_tools: float
    """The tool selection accuracy, which ignores arguments."""
    broken: float
    """The sum of `format_failures` and `invalid_calls`."""
    format_failures: float | None = None
    invalid_calls: float | None = None
    argument_precision: float | None = None
    argument_recall: float | None = None
    false_calls: float | None = None
    """The error rate on cases that expect no call, excluding `clarify` cases."""
    missed_calls: float | None = None
    """The rate of text replies on cases that expect a call."""
    missed_questions: float | None = None
    """The error rate on `clarify` cases."""
    stopped_in_words: int | None = None
    """The number of missed calls whose reply was truncated at the text token limit."""
    prompt_tokens: float | None = None
    reply_tokens: float | None = None
    latency: LatencyStats | None = None
    faults: dict[str, int] = {}
    """The count of each `ErrorType`, most frequent first."""
    unwanted_arguments: dict[str, int] = {}
    """How often each `tool.parameter` was predicted but not expected."""
    confusion: dict[str, dict[str, int]] = {}
    """The confusion matrix: counts by expected tool, then by predicted tool."""
    gain: PairedComparison | None = None
    """The gain of the tuned model over this one."""


class SliceMetrics(BaseModel, extra="allow"):
    """Metrics on a subset of the cases. Each model's accuracy is an extra field with its name."""

    __pydantic_extra__: dict[str, float]
    cases: int
    gain: PairedComparison | None = None

    def get_accuracy(self, model: str) -> float | None:
        """Return the accuracy of `model`, or None if it was not evaluated on this slice."""
        return self.__pydantic_extra__.get(model)

    def count_failures(self) -> int:
        """Return the number of cases in this slice that the tuned model fails."""
        return round(self.cases * (1 - (self.get_accuracy(TUNED) or 0)))


class PromptCandidate(ModelSetup):
    """A prompt for the base model, and its exact match rate on the validation cases."""

    own_prompt: bool
    """Whether this is the prompt that the tuned model uses."""
    exact: float
    chosen: bool = False


class CoveragePoint(BaseModel):
    """The result of keeping only the replies whose confidence is at least `threshold`."""

    threshold: float
    coverage: float
    """The fraction of replies that are kept."""
    exact: float | None = None
    """The exact match rate of the kept replies, or None if there are none."""
    exact_with_fallback: float
    """The exact match rate of all cases, if a fallback that is always right answers the rest."""


class ConfidenceMetrics(BaseModel):
    """How well the tuned model's confidence predicts an exact match."""

    auroc: float | None = None
    """None if the replies are all correct or all wrong."""
    calibration_error: float
    """The expected calibration error (ECE), over ten bins of equal width."""
    calibration_cases: int
    """The number of the user's cases that the calibration was fitted on; 0 for the default one."""
    cross_validated: bool
    """Whether those are the evaluated cases, so that each confidence was fitted without its own."""
    recommended: CoveragePoint
    """The lowest threshold from 0.5 up whose `exact_with_fallback` is at least 0.95."""
    curve: list[CoveragePoint]
    """Accuracy against coverage, by ascending threshold."""


class EvalSummary(BaseModel):
    """The settings and metrics of one evaluation."""

    model: str
    format: str
    grammar: bool
    engine: str | None = None
    unquantized_base: bool | None = None
    """True if the adapter was trained on a 4-bit base and evaluated on the unquantized one."""
    full: bool = False
    text_tokens: int | None = None
    """The token limit for a reply that has not started a call."""
    base_prompt: BasePrompt | None = None
    """The base model's prompt, unless `base_candidates` selects another."""
    origin: Literal["user", "generated"]
    cases: int
    cases_digest: str | None = None
    never_calling: float
    """The no-call baseline: the exact match rate of a model that never calls a tool."""
    verdict: str | None = None
    base: ModelMetrics
    tuned: ModelMetrics
    gain: PairedComparison
    confidence: ConfidenceMetrics | None = None
    old: ModelMetrics | None = None
    others: dict[str, ModelMetrics] = {}
    """The grammar ablations and the hosted models."""
    kinds: dict[str, SliceMetrics]
    tools: dict[str, SliceMetrics] = {}
    parameters: dict[str, SliceMetrics] = {}
    seen_in_training: int | None = None
    """The number of cases that overlap the training data, or None if it was not checked."""
    without_overlap: SliceMetrics | None = None
    checks: dict[str, SliceMetrics] = {}
    """The pass rates of episodes and forgetting probes."""
    base_candidates: list[PromptCandidate] = []
    validation_cases: int | None = None

    @property
    def cases_description(self) -> str:
        """The number and origin of the cases, such as "200 generated cases"."""
        origin = "generated" if self.origin == "generated" else "user-provided"
        return f"{self.cases:,} {origin} {'case' if self.cases == 1 else 'cases'}"

    @property
    def models(self) -> dict[str, ModelMetrics]:
        """The metrics of every model by name, in display order."""
        old = {OLD: self.old} if self.old else {}
        return {BASE: self.base, **old, TUNED: self.tuned, **self.others}


def read_summary(path: Path) -> EvalSummary:
    """Read the `summary.json` at `path`, raising `InputError` if it is missing or invalid."""
    raw = read_json(path)
    with add_error_context(path):
        return EvalSummary.model_validate(raw)
