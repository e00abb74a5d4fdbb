"""The error types and rejected replies of hard examples."""

from typing import get_args

import pytest

from tests.helpers.commands import write_jsonl
from tests.helpers.mining import FROST, ROSES, make_call_message
from tests.helpers.scripted_evaluation import run_scripted_eval
from tooltune.engines.chat_types import ChatOutput
from tooltune.formats.messages import Message
from tooltune.formats.parser import parse
from tooltune.pipeline.mining.examples import MiningExample
from tooltune.pipeline.mining.hard_examples import HardExample, count_error_types
from tooltune.runs.rows import Row
from tooltune.runs.trained import TrainedRun
from tooltune.tools.error_types import ErrorType
from tooltune.tools.tool import Call

ROSES_TEXT = '[water_plants(bed="roses")]'
# The row's kind, its reference reply, the model's text and the expected error type.
ERRORS = [
    ("single", make_call_message(ROSES), '[get_frost_warning(city="Oslo")]', "wrong_tool"),
    ("single", make_call_message(ROSES), "Sure.", "missed_call"),
    ("parallel", make_call_message(ROSES, FROST), ROSES_TEXT, "wrong_tool"),
    (
        "single",
        make_call_message(FROST),
        '[water_plants(bed="roses"), get_frost_warning(city="Oslo")]',
        "wrong_tool",
    ),
    ("no_call", Message("assistant", "Hello."), ROSES_TEXT, "false_call"),
    ("correction", Message("assistant", "How can I help?"), ROSES_TEXT, "false_call"),
    ("clarify", Message("assistant", "Which bed?"), ROSES_TEXT, "missed_question"),
    (
        "single",
        make_call_message(ROSES),
        '[water_plants(bed="roses", minutes=5)]',
        "wrong_arguments",
    ),
    (
        "parallel",
        make_call_message(ROSES, Call("water_plants", {"bed": "herbs", "minutes": 5})),
        '[water_plants(bed="herbs"), water_plants(bed="roses")]',
        "wrong_arguments",
    ),
    ("single", make_call_message(ROSES), '[water_plants(bed="herbs")]', "wrong_arguments"),
    ("single", make_call_message(ROSES), '[water_plants(bed="ros', "format_failure"),
    ("single", make_call_message(ROSES), '[water_plants(bed="lawn")]', "invalid_call"),
]


def make_hard_example(kind, reference, text, tools):
    turn = MiningExample(Row((Message("user", "Go"), reference), kind), tools)
    reply = parse(text, format="pythonic", tools=tools)
    return HardExample(turn, turn, ChatOutput(reply, False, 0, 0))


@pytest.mark.parametrize(("kind", "reference", "text", "error_type"), ERRORS)
def test_hard_example_has_error_type_and_rejected_reply(
    kind, reference, text, error_type, tiny_run
):
    hard = make_hard_example(kind, reference, text, TrainedRun.open(tiny_run).tools)
    assert hard.error_type == error_type
    assert hard.build_rejected_example().reply != reference


def test_mining_and_evaluation_store_the_same_labels(tiny_run, tmp_path, monkeypatch):
    tools = TrainedRun.open(tiny_run).tools
    hard_examples = [make_hard_example(*error[:3], tools) for error in ERRORS]
    cases = [
        {"kind": kind, "messages": [{"role": "user", "content": str(index)}, reference.to_openai()]}
        for index, (kind, reference, _, _) in enumerate(ERRORS)
    ]

    def get_reply(request):
        return ERRORS[int(request.user_text)][2]

    options = ["--cases", write_jsonl(tmp_path / "cases.jsonl", cases)]
    result = run_scripted_eval(monkeypatch, tiny_run, tmp_path / "results", get_reply, *options)

    labels = [line["tuned"]["fault"] for line in result.predictions]
    assert labels == [hard.to_json()["kind"] for hard in hard_examples]
    assert set(labels) == set(get_args(ErrorType))
    assert result.summary["tuned"]["faults"] == count_error_types(hard_examples)
