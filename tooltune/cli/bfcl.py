"""`tooltune bfcl`: Berkeley Function Calling Leaderboard (BFCL) evaluation."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tooltune.eval.bfcl.dataset import CATEGORIES, Category
from tooltune.eval.bfcl.evaluate import evaluate_bfcl
from tooltune.eval.bfcl.metrics import BfclSummary
from tooltune.runs.trained import EngineName, TrainedRun
from tooltune.terminal import format_table


def command(
    run: Path,
    /,
    *,
    categories: Annotated[list[Category] | None, Parameter(consume_multiple=True)] = None,
    limit: Annotated[int | None, Parameter(validator=validators.Number(gt=0))] = None,
    engine: EngineName | None = None,
    out: Path | None = None,
) -> None:
    """Evaluate a run on the single-turn categories of BFCL.

    Reports base and tuned accuracy on the Berkeley Function Calling Leaderboard.

    Args:
        run: Run directory.
        categories: Categories to evaluate. Default: all.
        limit: Maximum cases per category, as a fixed subset. Default: all.
        engine: Inference engine. Default: vllm if it can run the model on a GPU, else embedded.
        out: Output directory for the predictions and summary. Default: RUN/bfcl.
    """
    trained = TrainedRun.open(run)
    out = out or trained.directory.bfcl
    engine = engine or trained.select_engine()
    _print_summary(evaluate_bfcl(trained, categories or CATEGORIES, limit, engine, out))
    print(f"Predictions: {out / 'predictions.jsonl'}")


def _print_summary(summary: BfclSummary) -> None:
    rows, pooled = [["", "cases", "base", "tuned", "gain", "95% interval"]], summary.pooled
    for name, result in (summary.categories | {"pooled": pooled}).items():
        gain, low, high = (
            f"{100 * value:+.1f}" for value in (result.gain.exact, *result.gain.interval)
        )
        accuracies = (f"{score.accuracy:.1%}" for score in (result.base, result.tuned))
        rows.append([name, str(result.cases), *accuracies, gain, f"{low} to {high}"])
    print(format_table(rows))
    for name, score in (("base", pooled.base), ("tuned", pooled.tuned)):
        print(
            f"Replies of the {name} model with an invalid call: {score.broken}, "
            f"of which BFCL counts {score.broken_counted_right} as correct no-call replies."
        )
    if pooled.too_long:
        print(f"Cases that exceed the context length and count as incorrect: {pooled.too_long}.")
