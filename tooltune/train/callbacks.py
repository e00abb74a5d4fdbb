"""Trainer callbacks: the progress bar, and aborting on a NaN or infinite loss."""

import math
from typing import Any

from transformers import TrainerCallback

from tooltune.errors import StageError
from tooltune.terminal import create_progress_bar


class ProgressBarCallback(TrainerCallback):
    """Shows one progress bar with the latest loss, instead of the trainer's printed logs."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar = create_progress_bar("Training", state.max_steps, "steps", state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.update()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        if "loss" in logs:
            self._bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.close()


class NonFiniteLossCallback(TrainerCallback):
    """Raises `StageError` at the first logged step whose loss or gradient norm is not finite."""

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # The trainer logs before it saves, so this keeps diverged weights out of checkpoints.
        control.should_log |= control.should_save

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        for name in ("loss", "grad_norm", "train_loss", "eval_loss"):
            if not math.isfinite(logs.get(name, 0)):
                raise StageError(
                    f"{name} is {logs[name]} at step {state.global_step}; lower learning_rate"
                )
