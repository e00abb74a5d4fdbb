"""`tooltune eval`: evaluate the base and the tuned model on the same cases, and write the results.

Both models use greedy decoding, with the engine and grammar that would serve them. A quick
evaluation runs each model once with the run's prompt, and then on multi-turn episodes
(`episodes.py`). A full evaluation adds:

- a search for the base model's best prompt (`baseline.py`);
- an ablation of constrained decoding, which separates the gain from training from that of the
  grammar;
- catastrophic forgetting probes (`forgetting.py`).
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from tooltune.confidence.calibration import CALIBRATION_FILE
from tooltune.engines.chat_types import ChatOutput
from tooltune.engines.engine import Engine
from tooltune.engines.hosted import HostedModel
from tooltune.errors import StageError
from tooltune.eval import metrics
from tooltune.eval.baseline import (
    create_base_target,
    sample_validation_cases,
    select_baseline_prompt,
)
from tooltune.eval.confidence import fit_calibration, summarize_confidence
from tooltune.eval.episodes import run_episodes
from tooltune.eval.findings import CASE_SHEET_FILE, format_verdict
from tooltune.eval.forgetting import check_forgetting
from tooltune.eval.grading import CheckResult, Prediction
from tooltune.eval.next_steps import list_next_steps
from tooltune.eval.prediction_cache import (
    PREDICTION_CACHE_FILE,
    PredictionCache,
    compute_model_fingerprint,
)
from tooltune.eval.report import render_html_report
from tooltune.eval.summary import (
    BASE,
    OLD,
    TUNED,
    BasePrompt,
    EvalSummary,
    LatencyStats,
    ModelSetup,
    PromptCandidate,
    read_summary,
)
from tooltune.eval.targets import (
    MAX_CALL_TOKENS,
    MAX_TEXT_TOKENS,
    MAX_TEXT_TOKENS_FULL_EVAL,
    EvalTarget,
    HostedTarget,
    LocalTarget,
)
from tooltune.formats.messages import Message
from tooltune.runs.case_sheet import write_blank_sheet
from tooltune.runs.cases import Case, load_held_out_cases, read_cases
from tooltune.runs.deduplication import compute_request_keys
from tooltune.runs.lock import acquire_write_lock
from tooltune.runs.manifest import compute_digest
from tooltune.runs.rounds import list_finished_rounds
from tooltune.runs.rows import read_rows
from tooltune.runs.run_directory import EVAL_RESULT_FILES, WEIGHTS_FILE, RunDirectory
from tooltune.runs.trained import EngineName, TrainedRun
from tooltune.storage.atomic import write_text
from tooltune.storage.json_io import write_json, write_json_lines
from tooltune.terminal import log_info
from tooltune.tools.tool import Call

_LATENCY_SAMPLE_COUNT, _LATENCY_SAMPLE_COUNT_FULL_EVAL = 3, 10


def evaluate(
    run: TrainedRun,
    cases_file: Path | None,
    output_directory: Path,
    previous_run: TrainedRun | None = None,
    *,
    full: bool | None = None,
    engine: EngineName | None = None,
    hosted: Sequence[HostedModel] = (),
) -> EvalSummary:
    """Evaluate a run. An interrupted evaluation resumes from the prediction cache.

    If `output_directory` is the run's own, enough of the user's cases calibrate its confidence.

    Args:
        run: The run whose base and tuned models are evaluated.
        cases_file: The cases. By default the held-out imported cases, or else the test split.
        output_directory: Where `predictions.jsonl`, `report.html` and `summary.json` are written.
        previous_run: A run whose tuned model is also evaluated, under the name `old`.
        full: Whether to run the full evaluation. By default, the recipe's `full_eval`.
        engine: The inference engine. By default, the one that would serve the run.
        hosted: Models on OpenAI-compatible servers to evaluate as well.

    Returns:
        The contents of `summary.json`.

    Raises:
        InputError: The cases are invalid, or one does not fit the context window.
        StageError: A hosted request failed, or the adapter changed during the evaluation.
    """
    source_file = _resolve_cases_file(run, cases_file)
    generated = cases_file is None and source_file != run.directory.cases_file
    cases = load_held_out_cases(run.directory) if generated else read_cases(source_file, run.tools)
    weights_file = run.directory.adapter / WEIGHTS_FILE
    cases_digest, weights_digest = compute_digest(source_file), compute_digest(weights_file)
    overlap = find_training_overlap(cases, run.directory)
    with acquire_write_lock(output_directory):
        cache = PredictionCache(output_directory / PREDICTION_CACHE_FILE)
        if cache:
            log_info(f"Resuming with {len(cache)} cached outputs; stale ones are generated again")

        full = run.recipe.full_eval if full is None else full
        evaluator = _Evaluator(run, cases, cache, full, engine or run.select_engine())
        # Hosted models go first, so that a wrong URL or key fails before any weights are loaded.
        for model in hosted:
            evaluator.evaluate_hosted_model(model)
        evaluator.evaluate_base_and_tuned()
        if previous_run:
            evaluator.evaluate_previous_run(previous_run)

        predictions = evaluator.build_predictions(overlap)
        # Only an evaluation into the run changes the run. Any other measures the calibration that
        # is served, by cross-validation if that was fitted on these cases.
        updates_run = output_directory.resolve() == run.directory.evaluation.resolve()
        fitted = None
        if not generated and (updates_run or cases_digest == run.calibration.cases_digest):
            fitted, predictions = fit_calibration(predictions, cases_digest)
        summary = evaluator.build_summary(predictions, generated, overlap_checked=bool(overlap))
        summary.confidence = summarize_confidence(
            predictions, fitted or run.calibration, cross_validated=bool(fitted)
        )
        summary.cases_digest = cases_digest
        if compute_digest(weights_file) != weights_digest:
            raise StageError(
                f"{run.directory.adapter}: the adapter changed during the evaluation; "
                "run `tooltune eval` again"
            )
        if fitted and updates_run:
            write_json(run.directory.adapter / CALIBRATION_FILE, fitted.model_dump())
        if generated:
            include_date = bool(run.recipe.date_in_prompt)
            write_blank_sheet(output_directory / CASE_SHEET_FILE, run.tools, include_date)
        predictions_file, report_file, summary_file = (
            output_directory / name for name in EVAL_RESULT_FILES
        )
        # The summary is removed first and written last, so it always matches the other two files.
        summary_file.unlink(missing_ok=True)
        owner_only = not generated or bool(run.recipe.data)
        lines = (prediction.to_json(run.tools) for prediction in predictions)
        write_json_lines(predictions_file, lines, owner_only=owner_only)
        steps = list_next_steps(summary, run.directory, cases_file, output_directory)
        report = render_html_report(summary, predictions, evaluator.checks, run.directory, steps)
        write_text(report_file, report, owner_only=owner_only)
        write_json(summary_file, summary.model_dump(exclude_none=True))
        cache.delete_file()
    return summary


def load_cached_summary(
    run: TrainedRun, cases_file: Path | None, output_directory: Path
) -> EvalSummary | None:
    """Return the summary in `output_directory` if it is valid for `run` and `cases_file`.

    The weights are not compared, because replacing the adapter deletes its evaluation results.
    """
    if not all((output_directory / name).exists() for name in EVAL_RESULT_FILES):
        return None
    summary = read_summary(output_directory / EVAL_RESULT_FILES[-1])
    source_file = _resolve_cases_file(run, cases_file)
    same_cases = source_file.exists() and summary.cases_digest == compute_digest(source_file)
    same_settings = summary.grammar == run.recipe.grammar and summary.full >= run.recipe.full_eval
    # Results on the user's cases are not replaced with results on the default cases.
    keeps_user_cases = summary.origin == "user" and cases_file is None
    return summary if keeps_user_cases or (same_cases and same_settings) else None


def find_training_overlap(cases: Sequence[Case], run_directory: RunDirectory) -> list[bool] | None:
    """Check for train/test contamination: whether each case repeats a training request.

    Requests are compared without letter case or punctuation, so paraphrases are not detected.

    Args:
        cases: The evaluation cases.
        run_directory: The run. The rows of its kept mining rounds count as training data.

    Returns:
        One flag for each case, or None if the training data has been deleted.
    """
    if not run_directory.get_split_file("train").exists():
        return None
    rounds = list_finished_rounds(run_directory)
    mined_files = [round.rows_file for round in rounds if round.read_outcome().kept]
    training_keys = {
        key
        for file in (*run_directory.list_training_files(), *mined_files)
        for row in read_rows(file).values()
        for key in compute_request_keys(row.messages)
    }
    return [not training_keys.isdisjoint(_compute_case_keys(case)) for case in cases]


def _compute_case_keys(case: Case) -> list[str]:
    reply = Message("assistant", calls=tuple(Call(call.name, {}) for call in case.expected))
    return compute_request_keys((*case.messages, reply))


def _resolve_cases_file(run: TrainedRun, cases_file: Path | None) -> Path:
    imported = run.directory.cases_file
    return cases_file or (imported if imported.exists() else run.directory.get_split_file("test"))


class _Evaluator:
    """Collects each model's outputs and latency on the same cases."""

    def __init__(
        self,
        run: TrainedRun,
        cases: list[Case],
        cache: PredictionCache,
        full: bool,
        engine_name: EngineName,
    ) -> None:
        self._run, self._cases, self._cache = run, cases, cache
        self._full, self._engine_name = full, engine_name
        self._max_text_tokens = MAX_TEXT_TOKENS_FULL_EVAL if full else MAX_TEXT_TOKENS
        self._validation_cases = sample_validation_cases(run) if full else []
        self._prompt_candidates: list[PromptCandidate] = []
        self._base_prompt: BasePrompt | None = None
        self._setups: dict[str, ModelSetup] = {}
        self._latencies: dict[str, LatencyStats] = {}
        self._outputs: dict[str, list[ChatOutput]] = {}
        self.checks: dict[str, list[CheckResult]] = {}

    def evaluate_hosted_model(self, model: HostedModel) -> None:
        recipe = self._run.recipe
        system_prompt = (recipe.read_system_prompt() or "").strip() or None
        target = HostedTarget(model, system_prompt, bool(recipe.date_in_prompt), self._cache)
        # The prefix avoids a name collision with a server's own `base` and `tuned`.
        name = f"url:{model.name}"
        self._generate_outputs(name, target, ModelSetup(model=model.name, host=model.endpoint.host))
        self._measure_latency(name, target)

    def evaluate_base_and_tuned(self) -> None:
        run = self._run
        with run.open_engine(self._engine_name) as engine:
            tuned = self._create_tuned_target(run, engine)
            default_base, self._base_prompt = create_base_target(run, tuned, self._cases)
            base = default_base
            if self._full:
                base, self._prompt_candidates = select_baseline_prompt(
                    run, default_base, self._validation_cases, self._cases
                )
            targets = {BASE: base, TUNED: tuned}
            for name, target in targets.items():
                self._generate_outputs(name, target, _describe_setup(run, target))
                self._measure_latency(name, target)
            self.checks["episodes"] = run_episodes(self._cases, targets)
            if not self._full:
                return
            for name, target in targets.items():
                grammar = not target.chat_model.grammar
                ablated = replace(target, chat_model=replace(target.chat_model, grammar=grammar))
                suffix = "_with_grammar" if grammar else "_without_grammar"
                self._generate_outputs(name + suffix, ablated, _describe_setup(run, ablated))
            self.checks |= check_forgetting(run, {BASE: default_base, TUNED: tuned})

    def evaluate_previous_run(self, previous_run: TrainedRun) -> None:
        with previous_run.open_engine(self._engine_name) as engine:
            target = self._create_tuned_target(previous_run, engine)
            self._generate_outputs(OLD, target, _describe_setup(previous_run, target))
            self._measure_latency(OLD, target)

    def build_predictions(self, overlap: Sequence[bool] | None) -> list[Prediction]:
        return [
            Prediction(
                case,
                {name: outputs[index] for name, outputs in self._outputs.items()},
                seen_in_training=bool(overlap and overlap[index]),
            )
            for index, case in enumerate(self._cases)
        ]

    def build_summary(
        self, predictions: list[Prediction], generated: bool, overlap_checked: bool
    ) -> EvalSummary:
        recipe = self._run.recipe
        hosted_last = sorted(self._setups.items(), key=lambda item: bool(item[1].host))
        models = {
            name: metrics.compute_metrics(predictions, name, setup, self._latencies.get(name))
            for name, setup in hosted_last
        }
        base, tuned, old = models.pop(BASE), models.pop(TUNED), models.pop(OLD, None)
        assert base.gain
        unseen = [
            metrics.get_correctness(prediction)
            for prediction in predictions
            if not prediction.seen_in_training
        ]
        summary = EvalSummary(
            model=recipe.model_name_or_path,
            format=recipe.format,
            grammar=recipe.grammar,
            engine=self._engine_name,
            unquantized_base=self._run.is_base_unquantized(self._engine_name) or None,
            full=self._full,
            text_tokens=self._max_text_tokens,
            base_prompt=self._base_prompt,
            origin="generated" if generated else "user",
            cases=len(predictions),
            never_calling=fmean(not case.expected for case in self._cases),
            base=base,
            tuned=tuned,
            gain=base.gain,
            old=old,
            others=models,
            kinds=metrics.compute_slices(predictions, metrics.group_by_kind),
            tools=metrics.compute_slices(predictions, metrics.group_by_tool),
            parameters=metrics.compute_slices(predictions, metrics.group_by_parameter),
            seen_in_training=len(predictions) - len(unseen) if overlap_checked else None,
            without_overlap=(
                metrics.compute_slice_metrics(unseen) if unseen and overlap_checked else None
            ),
            checks={
                name: metrics.compute_check_metrics(results)
                for name, results in self.checks.items()
                if results
            },
            base_candidates=self._prompt_candidates,
            validation_cases=len(self._validation_cases) or None,
        )
        summary.verdict = format_verdict(summary)
        return summary

    def _create_tuned_target(self, run: TrainedRun, engine: Engine) -> LocalTarget:
        return LocalTarget(
            run.create_chat_model(engine),
            tuned=True,
            max_text_tokens=self._max_text_tokens,
            max_call_tokens=MAX_CALL_TOKENS,
            cache=self._cache,
            fingerprint=compute_model_fingerprint(run, self._engine_name),
        )

    def _generate_outputs(self, name: str, target: EvalTarget, setup: ModelSetup) -> None:
        description = f"Evaluating {name.replace('_', ' ')}"
        self._outputs[name] = target.generate_outputs(self._cases, description)
        self._setups[name] = setup

    def _measure_latency(self, name: str, target: EvalTarget) -> None:
        """Time evenly spaced cases one at a time: batch throughput does not show latency."""
        count = _LATENCY_SAMPLE_COUNT_FULL_EVAL if self._full else _LATENCY_SAMPLE_COUNT
        count = min(count, len(self._cases))
        indices = (number * len(self._cases) // count for number in range(count))
        seconds = [
            target.measure_latency(self._cases[index], self._outputs[name][index])
            for index in indices
        ]
        self._latencies[name] = LatencyStats(
            requests=count, median=median(seconds), slowest=max(seconds)
        )


def _describe_setup(run: TrainedRun, target: LocalTarget) -> ModelSetup:
    return ModelSetup(
        model=run.recipe.model_name_or_path,
        format=target.chat_model.format,
        grammar=target.chat_model.grammar,
        examples=len(target.few_shot_examples),
    )
