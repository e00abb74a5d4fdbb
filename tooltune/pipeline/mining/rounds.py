"""Mining rounds: find hard examples, continue training, and keep the adapter if it improves.

A round is `prepare_round`, `continue_training` and `finish_round`. Under `accelerate launch` every
process trains, and only the main process mines, validates and writes files.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tooltune.errors import InputError
from tooltune.pipeline.mining.dataset import RoundDatasetBuilder
from tooltune.pipeline.mining.examples import write_examples
from tooltune.pipeline.mining.hard_examples import count_error_types
from tooltune.pipeline.mining.miner import HardExampleMiner
from tooltune.runs.rounds import (
    RoundDirectory,
    RoundOutcome,
    ValidationMetrics,
    apply_pending_round,
    commit_round,
    get_next_round,
    list_finished_rounds,
)
from tooltune.runs.trained import TrainedRun
from tooltune.storage.json_io import write_json_lines
from tooltune.terminal import format_table, log_info

if TYPE_CHECKING:
    from trl import DPOConfig, SFTConfig


class NothingToMineError(InputError):
    """The run has neither a phrasebook to generate candidates from nor any corrections."""


@dataclass(frozen=True)
class PreparedRound:
    """A round that is ready to train. `directory.rows_file` exists unless nothing was mined."""

    config: "SFTConfig | DPOConfig"
    directory: RoundDirectory
    dataset_builder: RoundDatasetBuilder
    outcome: RoundOutcome | None
    """The outcome before training. None on all processes but the main one."""

    @property
    def update_ratio(self) -> float:
        """The fraction of the round's weight update to keep."""
        return self.dataset_builder.update_ratio


def run_remaining_rounds(run: TrainedRun, round_count: int) -> Iterator[str]:
    """Run rounds until `run` has `round_count` finished ones, and yield each one's summary.

    If there is nothing to mine, the reason is logged and no error is raised.
    """
    apply_pending_round(run.directory)
    if finished_count := len(list_finished_rounds(run.directory)):
        log_info(f"Keeping the finished rounds in {run.directory.rounds}")
    try:
        for _ in range(finished_count, round_count):
            yield run_mining_round(run)
    except NothingToMineError as error:
        log_info(f"Skipping mining: {error}")


def run_mining_round(run: TrainedRun, extra_case_files: Sequence[Path] = ()) -> str:
    """Run one round and return its summary. See `prepare_round` for the arguments and errors."""
    from tooltune.train.continue_training import continue_training

    prepared = prepare_round(run, extra_case_files)
    if prepared.directory.rows_file.exists():
        continue_training(run, prepared.config, prepared.directory, prepared.update_ratio)
    return finish_round(run, prepared)


def prepare_round(run: TrainedRun, extra_case_files: Sequence[Path] = ()) -> PreparedRound:
    """Mine hard examples and write the next round's training data. Call it on every process.

    Args:
        run: The trained run. Its recipe holds the `mining_*` settings.
        extra_case_files: Evaluation cases besides the recipe's, whose requests are not trained on.

    Returns:
        The round, after all processes have passed a barrier.

    Raises:
        NothingToMineError: The recipe has `rows: 0` and the failure log has no corrections.
    """
    from accelerate import PartialState

    from tooltune.train.continue_training import build_round_config
    from tooltune.train.sft import get_max_length

    # Building the config validates TRL's options and initializes the process group.
    config, state = build_round_config(run), PartialState()
    with state.main_process_first():
        if state.is_main_process:
            apply_pending_round(run.directory)
    builder = RoundDatasetBuilder(run, get_max_length(run.recipe), extra_case_files)
    directory = get_next_round(run.directory)
    if not run.recipe.rows and not builder.corrections:
        raise NothingToMineError(
            f"{run.directory.path} has `rows: 0`, so there is no phrasebook to generate "
            f"candidates from, and {run.directory.failures_file.name} has no corrections; "
            "log corrections with `tooltune chat`"
        )
    outcome = _write_round_data(run, builder, directory) if state.is_main_process else None
    state.wait_for_everyone()
    return PreparedRound(config, directory, builder, outcome)


def finish_round(run: TrainedRun, prepared: PreparedRound) -> str:
    """Validate the adapter of `prepared`, and replace the adapter of `run` if it is better.

    Returns:
        The round's summary on the main process, and an empty string on the others.
    """
    outcome, directory = prepared.outcome, prepared.directory
    if outcome is None:
        return ""
    if outcome.rows:
        miner = HardExampleMiner(run, directory.adapter)
        after = compute_validation_metrics(miner, prepared.dataset_builder)
        kept = after.is_better_than(outcome.before)
        outcome = outcome.model_copy(update={"after": after, "kept": kept})
    commit_round(run.directory, directory, outcome)
    return format_round_summary(directory, outcome)


def compute_validation_metrics(
    miner: HardExampleMiner, builder: RoundDatasetBuilder
) -> ValidationMetrics:
    """Return the metrics of `miner`'s adapter on `builder`'s validation set and corrections."""
    validation = miner.find_hard_examples(builder.validation)
    corrections = miner.find_hard_examples(builder.corrections)
    return ValidationMetrics(
        exact=validation.exact_count,
        replies=validation.reply_count,
        loss=validation.loss,
        corrections_right=corrections.exact_count,
        corrections=corrections.reply_count,
    )


def format_round_summary(directory: RoundDirectory, outcome: RoundOutcome) -> str:
    """Return the terminal summary of the round in `directory` that ended with `outcome`."""
    error_count, before, after = sum(outcome.misses.values()), outcome.before, outcome.after
    lines = [
        f"Round {directory.path.name}: {error_count} of {outcome.replies_tried} replies incorrect"
    ]
    if outcome.misses:
        rows = [
            [error_type, str(count), f"{count / error_count:.0%}"]
            for error_type, count in outcome.misses.items()
        ]
        lines.append(format_table(rows, indent=2))
    if after is None:
        return "\n".join([*lines, "No rows to train on, so the adapter is unchanged"])
    lines += [
        f"Trained on {outcome.rows} rows with {outcome.method.upper()}",
        f"Validation: {before.exact} -> {after.exact} of {after.replies} replies exact, "
        f"loss {before.loss:.4f} -> {after.loss:.4f}",
    ]
    if after.corrections:
        counts = f"{before.corrections_right} -> {after.corrections_right}"
        lines.append(f"Corrections followed: {counts} of {after.corrections}")
    if outcome.kept:
        lines.append(f"Kept. The previous adapter is in {directory.previous.adapter}")
    else:
        lines.append(
            f"Not kept, so the run's adapter is unchanged. The new one is in {directory.adapter}"
        )
    return "\n".join(lines)


def _write_round_data(
    run: TrainedRun, builder: RoundDatasetBuilder, directory: RoundDirectory
) -> RoundOutcome:
    """Write the hard examples and the training rows, and return the outcome before training."""
    recipe, miner = run.recipe, HardExampleMiner(run)
    candidates = builder.pool.sample_examples(recipe.mining_pool) if recipe.rows else []
    log_info(
        f"Round {directory.path.name}: evaluating {len(candidates)} candidate rows and "
        f"{len(builder.corrections)} corrections"
    )
    result = miner.find_hard_examples(candidates + builder.corrections)
    directory.create_empty()
    write_json_lines(
        directory.hard_examples_file, (example.to_json() for example in result.hard_examples)
    )
    new_examples = builder.build_new_examples(result) if result.hard_examples else []
    replay_examples = builder.sample_replay_examples() if result.hard_examples else []
    if new_examples and recipe.mining_method == "dpo":
        builder.write_preference_pairs(directory, new_examples, replay_examples, miner)
    elif new_examples:
        write_examples({directory.rows_file: new_examples + replay_examples})
    return RoundOutcome(
        method=recipe.mining_method,
        replies_tried=result.reply_count,
        misses=count_error_types(result.hard_examples),
        rows=len(new_examples) + len(replay_examples),
        before=compute_validation_metrics(miner, builder),
        after=None,
        kept=False,
    )
