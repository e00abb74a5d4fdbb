"""Merging a LoRA adapter into its base model."""

import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.helpers.commands import read_json, run_cli, write_json
from tests.helpers.export_runs import (
    EXCHANGE,
    compute_next_token_log_probs,
    create_random_run,
    load_peft_model,
    run_export,
)
from tests.helpers.tiny_models import ARCHITECTURES


def assert_same_model(directory, run):
    prompt = run.renderer.prompt(EXCHANGE, run.tools)
    merged = compute_next_token_log_probs(AutoModelForCausalLM.from_pretrained(directory), prompt)
    peft_model = load_peft_model(run)
    assert (merged - compute_next_token_log_probs(peft_model, prompt)).abs().max() < 1e-4
    with peft_model.disable_adapter():
        assert (merged - compute_next_token_log_probs(peft_model, prompt)).abs().max() > 0.1


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_merged_directory_reproduces_tuned_model_and_prompt(family, tiny_model, tmp_path):
    base = shutil.copytree(tiny_model(family), tmp_path / "base")
    (base / "tokenizer.model").write_bytes(b"pieces")
    write_json(base / "special_tokens_map.json", {"eos_token": ARCHITECTURES[family]["special"][1]})
    run = create_random_run(tmp_path / "run", base, system="Be brief.", load_in_4bit=True)
    out = run.directory.path / "export" / "merged"
    assert run_cli("export", run.directory.path, "--to", "merged", "--samples", 0) == 0
    assert_same_model(out, run)
    assert {path.name for path in base.iterdir()} <= {path.name for path in out.iterdir()}
    shutil.rmtree(base)
    tokenizer = AutoTokenizer.from_pretrained(out)
    assert tokenizer.apply_chat_template(
        [message.to_openai(serialize_arguments=False) for message in EXCHANGE],
        tools=read_json(out / "tools.json"),
        add_generation_prompt=True,
    )["input_ids"] == run.renderer.prompt(EXCHANGE, run.tools)
    stop_ids = read_json(out / "generation_config.json")["eos_token_id"]
    assert tokenizer.eos_token_id == stop_ids[0] == run.renderer.stop_ids[0]


@pytest.mark.filterwarnings("ignore:.*tie")
@pytest.mark.parametrize("module_name", ["lm_head", "embed_tokens"])
def test_merging_into_tied_embeddings_unties_them(module_name, tiny_model, tmp_path):
    run = create_random_run(
        tmp_path / "run", tiny_model("gemma3"), lora_target_modules=[module_name, "up_proj"]
    )
    assert run_export(run, "merged", tmp_path / "out") == 0
    assert_same_model(tmp_path / "out", run)


def test_qlora_merge_keeps_base_dtype(tiny_model, tmp_path):
    base = shutil.copytree(tiny_model("gemma3"), tmp_path / "base")
    AutoModelForCausalLM.from_pretrained(tiny_model("gemma3")).bfloat16().save_pretrained(base)
    run = create_random_run(
        tmp_path / "run", base, load_in_4bit=True, lora_target_modules=["q_proj"]
    )
    assert run_export(run, "merged", tmp_path / "out") == 0
    before, after = (load_file(path / "model.safetensors") for path in (base, tmp_path / "out"))
    assert {tensor.dtype for tensor in after.values()} == {torch.bfloat16}
    assert all(torch.equal(after[name], before[name]) != ("q_proj" in name) for name in before)


def test_merged_gemma_tokenizer_is_trimmed_to_vocab_size(tiny_model, tmp_path):
    run = create_random_run(tmp_path / "run", tiny_model("gemma3-1b"))
    assert run_export(run, "merged", tmp_path / "out") == 0
    assert len(AutoTokenizer.from_pretrained(tmp_path / "out")) == 262_144
