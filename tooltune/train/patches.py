"""Every monkey patch and private-API override of transformers, TRL and PEFT that training needs.

Whatever has a public hook uses it instead: see `trainer` and `callbacks`. Each function here
changes one trainer, model or config instance, never a library's class or module. It first checks
that its targets exist and have the expected signatures, so that an incompatible release raises
`IncompatibleLibraryError` instead of silently bypassing the patch.
"""

import functools
import inspect
import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft.tuners import lora
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

from tooltune.errors import StageError
from tooltune.train.checkpointing import save_checkpoint_atomically, update_best_checkpoint

_VARIADIC_KINDS = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class IncompatibleLibraryError(StageError):
    """The installed `library` has moved or changed `target`, in the way that `problem` states."""

    def __init__(self, library: str, target: str, problem: str) -> None:
        super().__init__(
            f"{library} {version(library)} is not supported: {target} {problem}. Install the "
            f"{library} version in tooltune's constraints.txt, or update tooltune/train/patches.py"
        )


@dataclass(frozen=True)
class PatchTarget:
    """An upstream function that a patch overrides or calls.

    Attributes:
        path: The function's location, as `module:qualified.name`.
        parameters: The names that its signature must start with, separated by spaces.
    """

    path: str
    parameters: str

    @property
    def library(self) -> str:
        """The name of the distribution that provides the function."""
        return self.path.partition(":")[0].partition(".")[0]

    def check(self) -> None:
        """Raise `IncompatibleLibraryError` if the function is missing or its signature differs.

        Additional optional parameters after the expected ones are accepted.
        """
        name, expected = self.path.replace(":", "."), self.parameters.split()
        try:
            signature = inspect.signature(pkgutil.resolve_name(self.path))
        except (ImportError, AttributeError):
            raise IncompatibleLibraryError(self.library, name, "does not exist") from None
        named = [p for p in signature.parameters.values() if p.kind not in _VARIADIC_KINDS]
        if signature.parameters and not named:
            # A `(*args, **kwargs)` wrapper, such as a profiler's, hides the real signature.
            return
        actual = [parameter.name for parameter in named]
        has_new_required = any(p.default is p.empty for p in named[len(expected) :])
        if actual[: len(expected)] != expected or has_new_required:
            problem = f"takes ({', '.join(actual)}), expected ({', '.join(expected)})"
            raise IncompatibleLibraryError(self.library, name, problem)


PATCH_TARGETS: list[PatchTarget] = []
"""Every target that a patch in this module declares."""


def _requires[**P, R](*targets: PatchTarget) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare a patch's targets, which are checked each time that the patch is applied."""
    PATCH_TARGETS.extend(targets)

    def decorate(patch: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(patch)
        def check_and_apply(*args: P.args, **kwargs: P.kwargs) -> R:
            for target in targets:
                target.check()
            return patch(*args, **kwargs)

        return check_and_apply

    return decorate


def _get_private_attribute(instance: Any, name: str, library: str) -> Any:
    """Read an attribute that exists only on instances, which `PatchTarget` cannot check."""
    if not hasattr(instance, name):
        target = f"{type(instance).__name__}.{name}"
        raise IncompatibleLibraryError(library, target, "does not exist")
    return getattr(instance, name)


def _override_method(instance: Any, name: str, override: Callable[..., Any]) -> None:
    """Replace a method of `instance`. `override` gets the original as its first argument."""
    setattr(instance, name, functools.partial(override, getattr(instance, name)))


# transformers: TrainingArguments and Trainer


def disable_data_parallel(config: Any) -> None:
    """Limit the `TrainingArguments` in `config` to one GPU per process.

    Without a launcher, several visible GPUs would select `DataParallel`, which TRL rejects.
    """
    gpu_count = config.n_gpu  # Reading the property initializes `_n_gpu`.
    _get_private_attribute(config, "_n_gpu", "transformers")
    config._n_gpu = min(gpu_count, 1)


@_requires(
    PatchTarget("transformers:Trainer._save_checkpoint", "self model trial"),
    PatchTarget("transformers:Trainer._get_output_dir", "self trial"),
    PatchTarget(
        "transformers:Trainer._finalize_training", "self trial num_train_samples start_time"
    ),
    PatchTarget(
        "transformers:Trainer._run_epoch",
        "self model epoch train_dataloader steps_in_epoch num_update_steps_per_epoch trial "
        "ignore_keys_for_eval start_time resume_from_checkpoint epochs_trained "
        "steps_trained_in_current_epoch",
    ),
    PatchTarget(
        "peft:PeftModel.save_pretrained",
        "self save_directory safe_serialization selected_adapters save_embedding_layers",
    ),
)
def patch_checkpointing(trainer: Any) -> None:
    """Make `trainer` write checkpoints atomically and resume from them exactly.

    A callback cannot do this: `on_save` runs after the checkpoint has its final name.
    """

    def save_checkpoint(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        def write_checkpoint(parent_directory: Path) -> None:
            trainer._get_output_dir = lambda trial: str(parent_directory)
            try:
                original(*args, **kwargs)
            finally:
                del trainer._get_output_dir

        save_checkpoint_atomically(trainer, write_checkpoint)

    def run_epoch(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        # When resumed from its final checkpoint, the trainer would take one extra step.
        if trainer.state.global_step < trainer.state.max_steps:
            original(*args, **kwargs)

    def finalize_training(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        update_best_checkpoint(trainer)
        return original(*args, **kwargs)

    _override_method(trainer, "_save_checkpoint", save_checkpoint)
    _override_method(trainer, "_run_epoch", run_epoch)
    _override_method(trainer, "_finalize_training", finalize_training)
    # PEFT would query the Hub at every save to see whether the vocabulary grew. It never does.
    model = trainer.model
    model.save_pretrained = functools.partial(model.save_pretrained, save_embedding_layers=False)


@_requires(PatchTarget("transformers:Trainer._save", "self output_dir state_dict"))
def save_sharded_adapter(trainer: Any, output_dir: str | None) -> None:
    """Save the adapter of the FSDP2 model of `trainer` to `output_dir`. Call it on every rank.

    `Trainer.save_model` would also gather the frozen weights, only for PEFT to drop them.
    """
    options = StateDictOptions(full_state_dict=True, cpu_offload=True, ignore_frozen_params=True)
    state_dict = get_model_state_dict(trainer.model, options=options)
    if trainer.args.should_save:
        trainer._save(output_dir, state_dict)


@_requires(
    PatchTarget("transformers:Trainer._clip_grad_norm", "self model"),
    PatchTarget("transformers:PreTrainedModel.num_parameters", "self"),
)
def reduce_step_overhead(trainer: Any) -> None:
    """Stop `trainer` from traversing the model's thousands of modules four times per step.

    It does so to count parameters, set the training mode, clip gradients and zero them. With a
    shared prefix, that Python overhead is comparable to the GPU time of a step.
    """
    model = trainer.model
    model.num_parameters = functools.cache(model.num_parameters)
    if trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled:
        # Sharding replaces the parameters later, so a list made now would be stale.
        return
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]

    def set_training_mode(original: Callable[[bool], Any], mode: bool = True) -> Any:
        is_current = model.training == model.get_base_model().training == mode
        return model if is_current else original(mode)

    def clip_grad_norm(model: Any) -> Any:
        return trainer.accelerator.clip_grad_norm_(trainable, trainer.args.max_grad_norm)

    _override_method(model, "train", set_training_mode)
    model.zero_grad = torch.nn.ParameterList(trainable).zero_grad
    trainer._clip_grad_norm = clip_grad_norm


def make_checkpointing_capturable(decoder: Any) -> None:
    """Configure the gradient checkpointing of `decoder`, if enabled, for CUDA graph capture.

    A capture can neither read the RNG state nor start a nested backward pass.
    """
    for module in decoder.modules():
        if getattr(module, "gradient_checkpointing", False):
            checkpoint = _get_private_attribute(
                module, "_gradient_checkpointing_func", "transformers"
            )
            module._gradient_checkpointing_func = functools.partial(
                checkpoint, preserve_rng_state=False, use_reentrant=False
            )


# TRL: the fused LM head and DPOTrainer


def check_fused_lm_head(model: Any) -> None:
    """Check that TRL's forward on `model` has the keywords that the losses depend on.

    Raises:
        IncompatibleLibraryError: `fused_lm_head` or `score_ids` is missing.
    """
    parameters = inspect.signature(model.forward, follow_wrapped=False).parameters
    for keyword in ("fused_lm_head", "score_ids"):
        if keyword not in parameters:
            target = "the forward of trl.trainer.utils.add_fused_lm_head"
            raise IncompatibleLibraryError("trl", target, f"has no parameter {keyword!r}")


@_requires(
    # `losses.compute_token_log_probs` passes these arguments by position.
    PatchTarget(
        "trl.kernels:ChunkedLogProbFunction.forward",
        "ctx hidden weight bias targets temperature chunk_size final_logit_softcapping "
        "logit_scale outputs",
    ),
)
def replace_fused_forward(model: Any, fused_forward: Callable[..., Any]) -> None:
    """Route `model(..., fused_lm_head=True)` to `fused_forward(input_ids, labels, score_ids)`.

    Replacing the forward, instead of calling the decoder from `compute_loss`, keeps the DDP and
    FSDP hooks and autocast around it. Other calls still reach the original forward.
    """
    check_fused_lm_head(model)
    original = model.forward

    @functools.wraps(original)
    def forward(*args: Any, fused_lm_head: bool = False, **inputs: Any) -> Any:
        if not fused_lm_head:
            return original(*args, **inputs)
        return fused_forward(inputs["input_ids"], inputs["labels"], inputs.get("score_ids"))

    model.forward = forward


def call_as_forward[R](
    module: Any, function: Callable[[torch.Tensor], R], inputs: torch.Tensor
) -> R:
    """Return `function(inputs)`, run as the forward of `module` so that its hooks fire.

    FSDP gathers a sharded weight only while the module that owns it is being called.
    """
    module.forward = function
    try:
        output: R = module(inputs)
        return output
    finally:
        del module.forward


@_requires(
    PatchTarget(
        "trl:DPOTrainer._prepare_dataset", "self dataset processing_class args dataset_name"
    ),
    PatchTarget("trl:DPOTrainer._precompute_ref_logps", "self dataset name batch_size"),
)
def patch_dpo_setup(trainer: Any, prepare_model: Callable[[], None]) -> None:
    """Adapt `DPOTrainer.__init__` to tokenized pairs. Call it before that constructor.

    Args:
        trainer: The uninitialized trainer.
        prepare_model: Called once TRL has installed its fused LM head, and before it precomputes
            the reference log-probabilities. Both happen inside the constructor.
    """

    def precompute_ref_logps(original: Callable[..., Dataset], pairs: Dataset, *args: Any) -> Any:
        prepare_model()
        if trainer.args.world_size == 1:
            return original(pairs, *args)
        # TRL shares the result between ranks through a cache file next to the dataset's files,
        # so the dataset must be on the shared file system.
        directory = Path(trainer.args.output_dir) / ".pairs"
        if trainer.is_world_process_zero():
            pairs.save_to_disk(directory)
        trainer.accelerator.wait_for_everyone()
        columns = original(Dataset.load_from_disk(directory), *args).to_dict()
        trainer.accelerator.wait_for_everyone()
        if trainer.is_world_process_zero():
            shutil.rmtree(directory, ignore_errors=True)
        return Dataset.from_dict(columns)

    # Unlike `SFTConfig`, `DPOConfig` has no `skip_prepare_dataset`.
    trainer._prepare_dataset = lambda dataset, *args, **kwargs: dataset
    _override_method(trainer, "_precompute_ref_logps", precompute_ref_logps)


def discard_train_metrics(trainer: Any, *names: str) -> None:
    """Remove the metrics called `names` from those that the TRL `trainer` will log next."""
    metrics = _get_private_attribute(trainer, "_metrics", "trl")["train"]
    for name in names:
        metrics.pop(name, None)


# PEFT


@_requires(PatchTarget("peft.tuners.lora:Linear.forward", "self x"))
def fuse_lora_layers(model: Any) -> None:
    """Give the plain LoRA layers of `model` a faster forward, with the same weights and files."""
    for layer in model.modules():
        if type(layer) is lora.Linear and type(layer.base_layer) is torch.nn.Linear:
            has_variant_or_bias = layer.lora_variant or any(layer.lora_bias.values())
            if not has_variant_or_bias:
                # With a per-instance `forward`, torch.compile would compile each layer separately.
                layer.__class__ = _FusedLoraLinear


class _FusedLoraLinear(lora.Linear):
    """A LoRA layer that skips PEFT's fp32 copy of the input and adds the update with `addmm_`."""

    def forward(self, inputs: torch.Tensor) -> Any:
        names = self.active_adapters
        if self.disable_adapters or self.merged or len(names) != 1 or names[0] not in self.lora_A:
            return super().forward(inputs)
        name, rows = names[0], inputs.flatten(0, -2)
        output = self.base_layer(rows)
        down, up = (factor[name].weight.to(output.dtype) for factor in (self.lora_A, self.lora_B))
        low_rank = self.lora_dropout[name](rows).to(output.dtype) @ down.T
        output.addmm_(low_rank, up.T, alpha=self.scaling[name])
        return output.unflatten(0, inputs.shape[:-1])
