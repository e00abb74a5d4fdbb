"""Training examples from the corrections and fallback answers in a run's failure log."""

from collections import Counter
from collections.abc import Callable, Collection

from tooltune.data_gen.splits import get_request_key
from tooltune.errors import InputError, add_error_context
from tooltune.pipeline.mining.examples import MiningExample
from tooltune.runs.argument_order import apply_argument_order
from tooltune.runs.failures import FALLBACK_REASON, read_failures
from tooltune.runs.rounds import CORRECTION_KIND
from tooltune.runs.rows import Row
from tooltune.runs.trained import TrainedRun
from tooltune.storage.json_io import to_json
from tooltune.terminal import escape_control_characters, log_info

_MAX_LOGGED_ERRORS = 5
_MAX_ERROR_LENGTH = 240


def read_corrections(
    run: TrainedRun,
    eval_request_keys: Collection[str],
    fits_max_length: Callable[[MiningExample], bool],
) -> list[MiningExample]:
    """Read the usable corrections, and log how many lines were skipped for each reason.

    Args:
        run: The run whose failure log is read.
        eval_request_keys: The requests of evaluation cases, which must not be trained on.
        fits_max_length: Returns whether an example is short enough to train on.

    Returns:
        The latest correction of each distinct conversation. A fallback's answer never supersedes a
        person's correction.
    """
    file = run.directory.failures_file
    log = read_failures(file, run.tools)
    errors, skip_counts = list(log.errors), Counter[str]()
    corrections: dict[str, MiningExample] = {}
    entries = sorted(log.failures.items(), key=lambda entry: entry[1].reason != FALLBACK_REASON)
    for line_number, failure in entries:
        if failure.correction is None:
            skip_counts["uncorrected"] += 1
            continue
        messages = apply_argument_order((*failure.messages, failure.correction), run.recipe)
        row = Row(messages, CORRECTION_KIND, today=failure.today)
        if get_request_key(row) in eval_request_keys:
            skip_counts["matching an evaluation case"] += 1
            continue
        example = MiningExample(row, failure.tools)
        try:
            with add_error_context(f"line {line_number}"):
                if not fits_max_length(example):
                    raise InputError("the conversation is longer than `max_length`")
        except InputError as error:
            errors.append(str(error))
            continue
        turns = [[message.role, message.content] for message in failure.messages]
        key = to_json([turns, [tool.name for tool in failure.tools], str(failure.today)])
        skip_counts["superseded by a later correction"] += key in corrections
        corrections[key] = example
    skip_counts["invalid"] = len(errors)
    if corrections or skip_counts.total():
        reasons = "".join(f", {count} {reason}" for reason, count in skip_counts.items() if count)
        log_info(f"{file}: {len(corrections)} to train on{reasons}")
    for message in errors[:_MAX_LOGGED_ERRORS]:
        log_info(escape_control_characters(f"  {message[:_MAX_ERROR_LENGTH]}"))
    return list(corrections.values())
