"""Error reduction of one mining round: SFT or DPO on hard examples, against SFT on random rows.

python -m eval.benchmarks.mining RUN [--variants sft dpo random] [--lr-factors 0.1 0.3]
"""

import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts
from cyclopts import Parameter

from tooltune.cli.overrides import RecipeOverride, load_recipe_with_overrides
from tooltune.pipeline.mining.dataset import RoundDatasetBuilder
from tooltune.pipeline.mining.examples import write_examples
from tooltune.pipeline.mining.miner import HardExampleMiner
from tooltune.pipeline.mining.rounds import compute_validation_metrics
from tooltune.runs.cases import Case, read_cases
from tooltune.runs.rounds import RoundDirectory, ValidationMetrics
from tooltune.runs.trained import TrainedRun
from tooltune.storage.json_io import to_json
from tooltune.train.continue_training import build_round_config, continue_training
from tooltune.train.sft import get_max_length

Variant = Literal["sft", "dpo", "random"]
MultipleValues = Parameter(consume_multiple=True)


def _compute_metrics(
    validation: ValidationMetrics, miner: HardExampleMiner, cases: list[Case]
) -> dict[str, Any]:
    metrics = {
        "replies": validation.replies,
        "errors": validation.replies - validation.exact,
        "loss": round(validation.loss, 5),
    }
    if cases:
        predictions = miner.predict_cases(cases)
        correct_count = sum(prediction.is_exact_match("tuned") for prediction in predictions)
        metrics["cases_exact"] = round(correct_count / len(cases), 4)
    return metrics


def main(
    run: Path,
    /,
    *,
    variants: Annotated[tuple[Variant, ...], MultipleValues] = ("sft", "dpo", "random"),
    lr_factors: Annotated[tuple[float, ...], MultipleValues] = (),
    cases: Path | None = None,
    **overrides: RecipeOverride,
) -> None:
    """Print a JSON line for the current adapter and one per variant. The run is not modified.

    Args:
        run: A trained run that has a phrasebook.
        variants: Each trains on the same number of new rows, and replays the same old ones.
        lr_factors: Try each variant at each of these values of mining_lr_factor.
        cases: Also report exact match on this case file, which replaces the recipe's.
    """
    start, trained = time.perf_counter(), TrainedRun.open(run)
    recipe = load_recipe_with_overrides(str(trained.directory.recipe_file), overrides)
    trained = replace(trained, recipe=recipe.model_copy(update={"cases": cases}))
    eval_cases = read_cases(cases, trained.tools) if cases else []

    def print_result(**metrics: Any) -> None:
        print(to_json(metrics | {"seconds": round(time.perf_counter() - start)}), flush=True)

    builder = RoundDatasetBuilder(trained, get_max_length(recipe))
    miner = HardExampleMiner(trained)
    validation_before = compute_validation_metrics(miner, builder)
    before = _compute_metrics(validation_before, miner, eval_cases)
    result = miner.find_hard_examples(
        builder.pool.sample_examples(recipe.mining_pool) + builder.corrections
    )
    mined, replay = builder.build_new_examples(result), builder.sample_replay_examples()
    print_result(
        variant="before",
        **before,
        pool_replies=result.reply_count,
        pool_misses=len(result.hard_examples),
    )
    new_examples = {"sft": mined, "dpo": mined, "random": builder.pool.sample_examples(len(mined))}

    with tempfile.TemporaryDirectory() as temporary_directory:
        for factor, variant in product(lr_factors or [recipe.mining_lr_factor], variants):
            method = "dpo" if variant == "dpo" else "sft"
            changes = {"mining_method": method, "mining_lr_factor": factor}
            variant_run = replace(trained, recipe=trained.recipe.model_copy(update=changes))
            directory = RoundDirectory(Path(temporary_directory) / "round")
            directory.create_empty()
            if method == "dpo":
                builder.write_preference_pairs(directory, new_examples[variant], replay, miner)
            else:
                write_examples({directory.rows_file: new_examples[variant] + replay})
            # Training on random rows does not overcorrect, so the complete update is kept.
            update_ratio = 1 if variant == "random" else builder.update_ratio
            continue_training(variant_run, build_round_config(variant_run), directory, update_ratio)
            variant_miner = HardExampleMiner(variant_run, directory.adapter)
            validation_after = compute_validation_metrics(variant_miner, builder)
            after = _compute_metrics(validation_after, variant_miner, eval_cases)
            print_result(
                variant=variant,
                lr_factor=factor,
                new_rows=len(new_examples[variant]),
                replayed=len(replay),
                errors_before=before["errors"],
                **after,
                removed=round(1 - after["errors"] / max(before["errors"], 1), 3),
                kept=validation_after.is_better_than(validation_before),
            )


if __name__ == "__main__":
    cyclopts.run(main)
