"""Aggregate metrics."""

import re

import pytest

from tests.helpers.scripted_evaluation import (
    FROST,
    WATER,
    make_case,
)


def test_metrics_count_each_error_type_separately(run_eval):
    roses, oslo = (WATER, {"bed": "roses", "minutes": 5}), (FROST, {"city": "Oslo"})
    replies = {
        f'[{WATER}(bed="roses", minutes=5)]': make_case("exact match", roses),
        f'[{WATER}(bed="roses", minutes=6)]': make_case("incorrect value", roses),
        f'[{WATER}(bed="herbs", minutes=1)]': make_case(
            "extra argument", (WATER, {"bed": "herbs"})
        ),
        f'[{WATER}(bed="herbs")]': make_case("incorrect tool", oslo),
        f'[{FROST}(city="Bonn"), {FROST}(city="Oslo")]': make_case(
            "parallel calls", oslo, (FROST, {"city": "Rome"})
        ),
        "No.": make_case("missed call", oslo),
        f"[{FROST}(city=": make_case("truncated call", oslo),
        '[dig(hole="big")]': make_case("unknown tool", oslo),
        f'[{FROST}(city="Hi")]': make_case("false call"),
        "Hello.": make_case("correct no-call"),
        f'[{FROST}(city="?")]': make_case("missed question", kind="clarify"),
    }
    replies_by_request = {
        case_line["messages"][0]["content"]: text for text, case_line in replies.items()
    }
    summary = run_eval(
        replies.values(),
        lambda request: replies_by_request.get(request.user_text, "") if request.tuned else "No.",
    ).summary
    expected = {
        "exact": 2 / 11,
        "right_tools": 5 / 11,
        "argument_precision": 5 / 11,
        "argument_recall": 5 / 11,
        "format_failures": 1 / 11,
        "invalid_calls": 1 / 11,
        "false_calls": 1 / 2,
        "missed_calls": 1 / 8,
        "missed_questions": 1,
    }
    tuned = summary["tuned"]
    assert {name: tuned[name] for name in expected} == pytest.approx(expected)
    assert tuned["confusion"][FROST] == {WATER: 1, FROST: 2, "(no call)": 1, "(broken)": 2}
    assert tuned["unwanted_arguments"] == {f"{WATER}.minutes": 1}
    assert tuned["latency"]["median"] > 0 < tuned["reply_tokens"] < tuned["prompt_tokens"]
    accuracies = {name: (p["cases"], p["tuned"]) for name, p in summary["parameters"].items()}
    assert accuracies == {
        f"{FROST}.city": (5, 0),
        f"{WATER}.bed": (3, 1),
        f"{WATER}.minutes": (2, 0.5),
    }
    assert summary["tools"][WATER]["tuned"] == pytest.approx(1 / 3)
    assert (summary["kinds"]["clarify"]["base"], summary["never_calling"]) == (1, 3 / 11)
    assert "argument_precision" not in summary["base"]
    assert re.match(r"Not enough to tell.*needs about [\d,]+ cases", summary["verdict"])
