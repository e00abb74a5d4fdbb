"""Training through accelerate's launcher, and through stock TRL."""

import math
import os
import shutil

import pytest
from peft import LoraConfig
from transformers import AutoTokenizer
from trl import SFTConfig, SFTTrainer

import tooltune
from tests.helpers.commands import run_python, write_jsonl
from tooltune.formats.messages import Message
from tooltune.runs.trained import TrainedRun

PRINT_THREAD_COUNT = """
from tooltune.cli import main
main(["--version"])
import torch._dynamo
print(torch.get_num_threads())
"""


@pytest.mark.parametrize(
    ("options", "variables"),
    [([], {}), (["--num_cpu_threads_per_process", 1], {}), ([], {"OMP_NUM_THREADS": "1"})],
    ids=["default", "option", "variable"],
)
def test_accelerate_launch_uses_all_cores_unless_thread_count_is_set(options, variables, tmp_path):
    (script := tmp_path / "script.py").write_text(PRINT_THREAD_COUNT, encoding="utf-8")
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}

    def count_threads(*launcher):
        process = run_python(*launcher, script, env=environment | variables)
        assert "leaked" not in process.stderr
        return int(process.stdout.split()[-1])

    expected = 1 if options or variables else count_threads()
    launch = ["-m", "accelerate.commands.launch", "--num_processes", 1, *options]
    assert count_threads(*launch) == expected


def test_stock_trl_trains_on_a_runs_dataset(tiny_run, tmp_path):
    path = shutil.copytree(tiny_run, tmp_path / "run")
    run = TrainedRun.open(path)
    # Arrow's JSON type would return 0.30000000000000004.
    call = tooltune.Call("water_plants", {"bed": "roses", "minutes": 0.3})
    messages = [
        Message("user", "Roses").to_openai(),
        Message("assistant", None, (call,)).to_openai(),
    ]
    write_jsonl(
        run.directory.get_split_file("validation"), [{"messages": messages, "kind": "single"}]
    )

    dataset = tooltune.load_dataset(str(path))
    trainer = SFTTrainer(
        run.recipe.model_name_or_path,
        SFTConfig(tmp_path / "out", max_length=None, max_steps=2, use_cpu=True, bf16=False),
        train_dataset=dataset["train"],
        eval_dataset=dataset["validation"],
        processing_class=AutoTokenizer.from_pretrained(path / "adapter"),
        peft_config=LoraConfig(target_modules="all-linear"),
    )

    assert len(trainer.train_dataset) >= run.recipe.rows
    assert 0 < trainer.train().training_loss < math.inf
    [batch] = trainer.get_eval_dataloader()
    trained_text = run.renderer.decode(batch["labels"][batch["labels"] >= 0].tolist())
    assert trained_text == '[water_plants(bed="roses", minutes=0.3)]<end_of_turn>'
    assert "get_frost_warning" in run.renderer.decode(batch["input_ids"][0].tolist())
