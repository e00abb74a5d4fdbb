"""General questions are trained on the base model's distribution, not only on its text."""

import shutil

import torch

from tests.helpers.commands import read_jsonl, run_cli, write_jsonl
from tooltune.model.loading import load_base_model
from tooltune.runs.distillation_targets import (
    DISTILLATION_TOP_K,
    hash_token_ids,
    read_distillation_targets,
)
from tooltune.runs.rows import tokenize_prompt_and_reply
from tooltune.runs.trained import TrainedRun


def test_targets_are_the_base_models_top_k_without_tools(tiny_run):
    run = TrainedRun.open(tiny_run)
    model = load_base_model(run.recipe.model_name_or_path, None, torch.float32)
    targets = read_distillation_targets(run.directory.distillation_targets_file)
    rows = run.directory.load_rows(run.directory.base_replies_file)

    assert len(targets) == len(rows) > 0
    for row, tools in rows.values():
        prompt, reply = tokenize_prompt_and_reply(row, (), run.renderer)
        prompt_with_tools, _ = tokenize_prompt_and_reply(row, tools, run.renderer)
        target = targets[hash_token_ids(prompt_with_tools + reply)]
        logits = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1].detach()
        top_logits = logits.gather(1, torch.tensor(target.token_ids))
        assert torch.allclose(top_logits, logits.topk(DISTILLATION_TOP_K).values, atol=0.02)
        assert torch.allclose(torch.tensor(target.probabilities), top_logits.softmax(1), atol=1e-3)


def test_training_uses_the_targets_unless_the_replies_were_edited(tiny_run, tmp_path):
    def train(name, edit_replies, keep_targets):
        run = shutil.copytree(tiny_run, tmp_path / name)
        for directory in ("adapter", "checkpoints"):
            shutil.rmtree(run / directory)
        data = run / "data"
        replies = read_jsonl(data / "base_replies.jsonl")
        for reply in replies if edit_replies else ():
            reply["messages"][-1]["content"] = "In my own words."
        write_jsonl(data / "base_replies.jsonl", replies)
        if not keep_targets:
            (data / "base_odds.jsonl").unlink()
        assert run_cli("train", run / "recipe.yaml") == 0
        return (run / "adapter" / "adapter_model.safetensors").read_bytes()

    assert train("soft", False, keep_targets=True) != train("hard", False, keep_targets=False)
    assert train("edited", True, keep_targets=True) == train(
        "edited-hard", True, keep_targets=False
    )
