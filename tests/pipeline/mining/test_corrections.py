"""Corrections from the failure log."""

from dataclasses import replace
from typing import get_args

from tests.helpers.commands import write_jsonl
from tests.helpers.mining import FROST, MAX_LENGTH, ROSES, make_call_message, make_failure_line
from tooltune.formats.messages import Message
from tooltune.pipeline.mining.dataset import RoundDatasetBuilder
from tooltune.pipeline.mining.hard_examples import HardExample
from tooltune.pipeline.mining.miner import MiningResult
from tooltune.runs.failures import FailureRecord, read_failures
from tooltune.runs.rounds import CORRECTION_KIND
from tooltune.runs.rows import Row
from tooltune.runs.trained import TrainedRun
from tooltune.tools.error_types import ErrorType
from tooltune.tools.tool import Call
from tooltune.train.dataset import IGNORE_INDEX, tokenize_conversations


def test_failure_log_round_trips(tiny_run, tmp_path):
    tools = TrainedRun.open(tiny_run).tools
    record = FailureRecord(
        (Message("user", "서리?"),),
        tools,
        make_call_message(ROSES),
        "wrong",
        make_call_message(FROST),
    )
    lines = [record.to_json(tools), replace(record, tools=tools[1:]).to_json(tools)]
    log = read_failures(write_jsonl(tmp_path / "failures.jsonl", lines), tools)

    assert "tools" not in lines[0]
    assert (log.failures[1], list(log.failures[2].tools), log.errors) == (record, tools[1:], [])


def test_every_failure_log_line_is_used_or_reported(run, tmp_path, capsys):
    held_out_cases = {"messages": [{"role": "user", "content": "Frost in Oslo?"}], "expected": []}
    lines = [
        make_failure_line("Is Oslo freezing?", make_call_message(ROSES)),
        make_failure_line("Is Oslo freezing?", make_call_message(FROST)),
        make_failure_line("Sing", Message("assistant", "I can't.")),
        make_failure_line("frost in oslo", make_call_message(FROST)),
        make_failure_line("Hm", None),
        make_failure_line(
            "Soak the lawn", make_call_message(Call("water_plants", {"bed": "lawn"}))
        ),
        make_failure_line("Hi", None) | {"version": 2},
        make_failure_line("very " * MAX_LENGTH, make_call_message(FROST)),
    ]
    file = write_jsonl(run / "failures.jsonl", lines)
    file.write_bytes(file.read_bytes() + b'{"version": 1, "messages": [{"content": "\xec\x84')
    cases = write_jsonl(tmp_path / "cases.jsonl", [held_out_cases])
    builder = RoundDatasetBuilder(TrainedRun.open(run), MAX_LENGTH, [cases])

    assert [example.reply for example in builder.corrections] == [
        make_call_message(FROST),
        Message("assistant", "I can't."),
    ]
    stderr = capsys.readouterr().err
    for fragment in ("2 to train on", "1 uncorrected", "1 matching an evaluation", "1 superseded"):
        assert fragment in stderr
    assert "4 invalid" in stderr
    assert "line 6: correction: water_plants.bed" in stderr

    failed = builder.corrections[0]
    variants = builder.build_new_examples(MiningResult(1, [HardExample(failed, failed, None)], 1.0))
    assert (
        len(
            {
                example.reply.calls[0].arguments["city"]
                for example in variants
                if example.reply.calls
            }
        )
        > 5
    )


def test_loss_mask_covers_only_the_last_reply_of_a_correction(run):
    trained = TrainedRun.open(run)
    turns = (Message("user", "Hi"), Message("assistant", "Wrong."), Message("user", "No"))
    row = Row((*turns, Message("assistant", "Right.")), CORRECTION_KIND)
    file = write_jsonl(run / "data" / "train.jsonl", [row.to_json()])
    [labels] = tokenize_conversations(trained.directory, [file], trained.renderer, MAX_LENGTH)[
        "labels"
    ]
    assert (
        trained.renderer.decode([label for label in labels if label != IGNORE_INDEX])
        == "Right.<end_of_turn>"
    )


def test_corrections_are_read_regardless_of_their_reason(run):
    reasons = ["missed call", "wrong call", "needless call", "wrong answer", *get_args(ErrorType)]
    lines = [
        make_failure_line(f"Is Oslo freezing on day {day}?", make_call_message(FROST), reason)
        for day, reason in enumerate(reasons)
    ]
    file = write_jsonl(run / "failures.jsonl", lines)
    trained = TrainedRun.open(run)
    assert not read_failures(file, trained.tools).errors
    assert len(RoundDatasetBuilder(trained, MAX_LENGTH).corrections) == len(reasons)
