"""Each patch matches the installed libraries, and fails clearly when its target has changed."""

import copy
import pkgutil
import re
from importlib.metadata import version
from types import SimpleNamespace

import pytest
import torch
from transformers import Trainer

from tests.helpers.training import build_fp32_trainer, build_lora_model, make_branching_dataset
from tooltune.train import patches
from tooltune.train.patches import PATCH_TARGETS, IncompatibleLibraryError, PatchTarget

for_all_targets = pytest.mark.parametrize("target", PATCH_TARGETS, ids=lambda target: target.path)


def resolve_owner(target):
    """Return the class that holds `target`, and the attribute's name."""
    owner, _, name = target.path.rpartition(".")
    return pkgutil.resolve_name(owner), name


@for_all_targets
def test_target_matches_the_installed_library(target):
    target.check()


@for_all_targets
def test_changed_signature_error_names_library_version_and_target(target, monkeypatch):
    monkeypatch.setattr(*resolve_owner(target), lambda renamed: None)

    with pytest.raises(IncompatibleLibraryError) as error:
        target.check()
    assert f"{target.library} {version(target.library)} " in str(error.value)
    assert f"{target.path.replace(':', '.')} takes (renamed), expected (" in str(error.value)


@pytest.mark.parametrize("path", ["trl:DPOTrainer._moved", "trl.moved:DPOTrainer.log"])
def test_missing_attribute_or_module_is_reported(path):
    with pytest.raises(IncompatibleLibraryError, match=r"^trl \S+ .*moved.* does not exist"):
        PatchTarget(path, "self").check()


def test_new_parameter_is_accepted_only_if_optional(monkeypatch):
    target = PatchTarget("transformers:Trainer._clip_grad_norm", "self model")

    monkeypatch.setattr(Trainer, "_clip_grad_norm", lambda self, model, norm=2: None)
    target.check()
    monkeypatch.setattr(Trainer, "_clip_grad_norm", lambda self, model, norm: None)
    with pytest.raises(IncompatibleLibraryError, match=r"takes \(self, model, norm\)"):
        target.check()


def test_building_a_trainer_fails_when_a_target_was_removed(tiny_model, tmp_path, monkeypatch):
    monkeypatch.delattr(Trainer, "_run_epoch")
    expected = (
        f"transformers {version('transformers')} is not supported: "
        "transformers.Trainer._run_epoch does not exist"
    )

    with pytest.raises(IncompatibleLibraryError, match=re.escape(expected)):
        build_fp32_trainer(tiny_model("smollm2"), tmp_path, make_branching_dataset())


@pytest.mark.parametrize(
    ("patch", "instance", "expected"),
    [
        (patches.disable_data_parallel, SimpleNamespace(n_gpu=2), "transformers .*_n_gpu"),
        (patches.discard_train_metrics, SimpleNamespace(), "trl .*_metrics"),
        (
            patches.check_fused_lm_head,
            SimpleNamespace(forward=lambda fused_lm_head: None),
            "trl .*score_ids",
        ),
    ],
)
def test_missing_instance_attribute_is_reported(patch, instance, expected):
    with pytest.raises(IncompatibleLibraryError, match=expected):
        patch(instance)


def test_capturable_checkpointing_is_non_reentrant_and_skips_the_rng_state():
    model = build_lora_model("qwen2.5").get_base_model()
    patches.make_checkpointing_capturable(model.get_decoder())
    # The first name exists from transformers 5.23 on.
    getattr(model, "activation_checkpointing_enable", model.gradient_checkpointing_enable)()

    patches.make_checkpointing_capturable(model.get_decoder())

    for layer in model.get_decoder().layers:
        keywords = layer._gradient_checkpointing_func.keywords
        assert keywords["use_reentrant"] is keywords["preserve_rng_state"] is False


def test_fused_lora_can_be_disabled_and_merged():
    reference = build_lora_model("qwen2.5")
    fused = copy.deepcopy(reference)
    patches.fuse_lora_layers(fused)
    input_ids = torch.tensor([[5, 6, 7]])
    expected = reference(input_ids).logits

    torch.testing.assert_close(fused(input_ids).logits, expected)
    with reference.disable_adapter(), fused.disable_adapter():
        assert torch.equal(fused(input_ids).logits, reference(input_ids).logits)
    fused.merge_adapter()
    torch.testing.assert_close(fused(input_ids).logits, expected)
