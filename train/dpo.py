"""One round of hard-example mining and DPO on a trained run, in one process or several.

    accelerate launch train/dpo.py --config RECIPE [--mining_rows N]

`tooltune mine RUN --mining_method dpo` calls the same functions in one process.
"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tooltune.cli import run_script
from tooltune.runs.lock import acquire_write_lock


def main(
    run_path: Annotated[Path, Parameter(name=["--config", "--run"])],
    *,
    cases: Path | None = None,
    mining_pool: Annotated[int | None, Parameter(alias="--mining_pool")] = None,
    mining_rows: Annotated[int | None, Parameter(alias="--mining_rows")] = None,
    mining_lr_factor: Annotated[float | None, Parameter(alias="--mining_lr_factor")] = None,
) -> None:
    """Train a run's adapter with DPO against its own errors, and keep the result if it is better.

    Args:
        run_path: Run directory, or a recipe whose `output_dir` is one.
        cases: Additional evaluation cases to exclude from the training data.
        mining_pool: Number of new rows to search for errors. Overrides the recipe.
        mining_rows: Maximum number of new training rows. Overrides the recipe.
        mining_lr_factor: Multiplier on the recipe's learning rate. Overrides the recipe.
    """
    # Imported here, because `run_script` must set the thread count before torch is loaded.
    from tooltune.cli.mine import load_mining_run
    from tooltune.pipeline.mining.rounds import finish_round, prepare_round
    from tooltune.train import continue_training, dataset, dpo, memory, sft

    options = {
        "mining_method": "dpo",
        "mining_pool": mining_pool,
        "mining_rows": mining_rows,
        "mining_lr_factor": mining_lr_factor,
    }
    run, case_files = load_mining_run(run_path, options, cases)
    with acquire_write_lock(run.directory.path):
        # Mine the preference pairs: the expected reply is chosen, and the model's error rejected.
        prepared = prepare_round(run, case_files)
        recipe, config, directory = run.recipe, prepared.config, prepared.directory
        if directory.rows_file.exists():
            # Load the pairs.
            pairs = dataset.tokenize_preference_pairs(run.directory, directory, run.renderer)
            continue_training.configure_round(recipe, config, directory, pairs)

            with memory.translate_oom_error(recipe, config):
                # Load the base model with the run's adapter, which is also the reference model.
                model = continue_training.load_adapter_for_training(run, config)

                # Prepare the trainer: TRL's DPOTrainer.
                tokenizer = sft.load_tokenizer(recipe)
                trainer = dpo.build_dpo_trainer(recipe, config, model, pairs, tokenizer)

                # Train.
                trainer.train()

            # Save the adapter in the round's directory.
            continue_training.save_round_adapter(trainer, run, directory, prepared.update_ratio)

        # Validate, and replace the run's adapter only if the new one is better.
        print(finish_round(run, prepared))
    print(f"Next: tooltune eval {run.directory.path}")


if __name__ == "__main__":
    run_script(main)
