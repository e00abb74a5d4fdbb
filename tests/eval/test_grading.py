"""Grading of single replies."""

import pytest

from tests.helpers.sample_tools import EDGE_CASE_TOOLS
from tests.helpers.scripted_evaluation import FROST, WATER, edit_recipe, make_case, render_calls
from tooltune import Call, load_tools
from tooltune.eval.grading import contains_value
from tooltune.formats.registry import FORMATS
from tooltune.runs.trained import TrainedRun, create_renderer


def test_malformed_call_is_an_error_when_no_call_is_expected(run_eval):
    cases = [make_case("hello"), make_case("water", kind="clarify")]
    summary = run_eval(
        cases, lambda request: "Hi." if request.tuned else f"[{WATER}(roses)]"
    ).summary
    base, tuned = summary["base"], summary["tuned"]
    assert (base["exact"], base["false_calls"], base["missed_questions"]) == (0, 1, 1)
    assert (base["format_failures"], tuned["exact"], summary["never_calling"]) == (1, 1, 1)


def test_reply_truncated_after_a_call_is_a_format_failure(run_eval):
    runaway_reply = f'[{FROST}(city="Oslo")]\n' + "la " * 1000
    [line] = run_eval(
        [make_case("?", (FROST, {"city": "Oslo"}))], lambda _: runaway_reply
    ).predictions
    assert (line["tuned"]["calls"], line["tuned"]["fault"]) == ([], "format_failure")


@pytest.mark.parametrize("format", FORMATS)
def test_gold_calls_match_and_mutated_calls_do_not(format, run_eval, run_copy):
    recipe = TrainedRun.open(run_copy).recipe.model_copy(update={"format": format})
    renderer, tools = create_renderer(recipe), load_tools(EDGE_CASE_TOOLS)
    (run_copy / "stages.json").unlink()
    edit_recipe(run_copy, "format: pythonic", f"format: {format}")
    trip = Call("rail.find-trip", {"from": "서울", "direct": True})
    log = Call("log_reading", {"value": -1.5, "tags": ["a", "b"]})
    replies = {
        "right": [trip, log],
        "right in another order": [log, trip],
        "dropped": [trip],
        "added": [trip, log, Call("ping", {})],
        "twice": [trip, log, log],
        "text": [Call(trip.name, trip.arguments | {"from": "부산"}), log],
        "flag": [Call(trip.name, trip.arguments | {"direct": False}), log],
        "number": [trip, Call(log.name, log.arguments | {"value": 1.5})],
        "list": [trip, Call(log.name, log.arguments | {"tags": ["b", "a"]})],
    }
    gold = [(call.name, call.arguments) for call in (trip, log)]
    cases = [
        make_case(name, *gold, id=name, tools=EDGE_CASE_TOOLS, today="2026-03-01")
        for name in replies
    ]
    lines = run_eval(
        cases,
        lambda request: render_calls(renderer, replies[request.user_text], tools),
        run=run_copy,
    ).predictions
    assert [line["id"] for line in lines if line["tuned"]["exact"]] == list(replies)[:2]
    assert not any(line["tuned"]["error"] for line in lines)
    assert (load_tools(lines[0]["tools"]), lines[0]["today"]) == (tools, "2026-03-01")


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("It costs $2,841.55.", "2841.55", True),
        ("노르웨이의 수도는 오슬로입니다", "오슬로", True),
        ("17km away", "17", True),
        ("170 away", "17", False),
        ("a nice day", "ice", False),
    ],
)
def test_contains_value_respects_word_boundaries(text, value, expected):
    assert contains_value(text, value) is expected
