"""Classification of an export's outputs, and the conditions that fail the parity check."""

from dataclasses import replace

import pytest

from tests.helpers.export_runs import EXCHANGE, FROST_CALL, WATER_CALL
from tooltune.engines.chat_types import ChatInput, ChatOutput
from tooltune.engines.engine import Sampling
from tooltune.export.parity import BackendOutput, ParitySample, ParityStatus, check_parity
from tooltune.formats.parser import parse

CALL_TEXT = '<tool_call>{"name": "get_frost_warning", "arguments": {"city": "Oslo"}}</tool_call>'


@pytest.mark.parametrize(
    ("constrained", "unconstrained", "content", "calls", "expected_status"),
    [
        (CALL_TEXT, CALL_TEXT, "", [FROST_CALL], ParityStatus.MATCH),
        ("Hello", "Hello", "Hi", [], ParityStatus.MATCH),
        (
            CALL_TEXT,
            CALL_TEXT,
            "",
            [replace(FROST_CALL, arguments={"city": "oslo"})],
            ParityStatus.MISMATCH,
        ),
        (CALL_TEXT, CALL_TEXT, "", [FROST_CALL, FROST_CALL], ParityStatus.MISMATCH),
        (CALL_TEXT, CALL_TEXT, "Hello", [], ParityStatus.MISMATCH),
        (CALL_TEXT, CALL_TEXT, CALL_TEXT, [], ParityStatus.CALLS_AS_TEXT),
        (CALL_TEXT, CALL_TEXT.replace("city", "town"), "", [], ParityStatus.UNCONSTRAINED_MISMATCH),
        ("Hello", "Hello", CALL_TEXT, [], ParityStatus.MISMATCH),
        ("Hello", "Hello", CALL_TEXT[:20], [], ParityStatus.MISMATCH),
        ("Hello", "Hello", "", [], ParityStatus.MISMATCH),
    ],
)
def test_only_identical_calls_match(
    constrained, unconstrained, content, calls, expected_status, overfitted_run
):
    outputs = [
        ChatOutput(parse(text, format="hermes", tools=overfitted_run.tools), False, 1, 1)
        for text in (constrained, unconstrained)
    ]
    sample = ParitySample(ChatInput(EXCHANGE, overfitted_run.tools, Sampling(1)), *outputs)
    report = check_parity([sample], lambda _: BackendOutput(content, calls, 1), "it", "hermes")
    assert report.statuses == [expected_status]


@pytest.mark.parametrize(
    ("text", "difference_count", "mismatch_count", "expected_failure"),
    [
        ("call", 0, 0, None),
        ("call", 1, 0, None),
        ("call", 2, 0, "differs from the adapter"),
        ("call", 0, 1, "prompt differs"),
        ("Hello", 0, 0, "no call was compared"),
    ],
)
def test_failure_conditions_for_20_samples(
    text, difference_count, mismatch_count, expected_failure, overfitted_run
):
    reply = parse(
        CALL_TEXT if text == "call" else text, format="hermes", tools=overfitted_run.tools
    )
    output = ChatOutput(reply, False, 10, 1)
    matching_output = BackendOutput(reply.content or "", reply.calls, 10)
    differing_outputs = [replace(matching_output, calls=[WATER_CALL])] * difference_count
    differing_outputs += [replace(matching_output, prompt_tokens=11)] * mismatch_count
    remaining = iter(differing_outputs)
    samples = [
        ParitySample(ChatInput(EXCHANGE, overfitted_run.tools, Sampling(1)), output, output)
    ] * 20
    actual_failure = check_parity(
        samples, lambda _: next(remaining, matching_output), "it", "hermes"
    ).find_failure()
    assert expected_failure in actual_failure if expected_failure else actual_failure is None
