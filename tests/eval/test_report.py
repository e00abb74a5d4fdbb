"""The HTML report, in headless Chromium with no network."""

import re

import pytest

from tests.helpers.browser import (
    DESKTOP_VIEWPORT,
    PHONE_VIEWPORT,
    launch_browser,
    list_clipped_texts,
    open_page,
)
from tests.helpers.commands import write_jsonl
from tests.helpers.scripted_evaluation import FROST, WATER, make_case, run_scripted_eval
from tooltune.engines.chat_types import ChatOutput
from tooltune.eval.grading import Prediction
from tooltune.eval.report import render_html_report
from tooltune.eval.summary import ConfidenceMetrics, CoveragePoint, read_summary
from tooltune.formats.messages import Message
from tooltune.formats.reply import Reply
from tooltune.runs.cases import Case
from tooltune.runs.run_directory import RunDirectory

MARKUP = '</div></script><img src=x onerror="document.title=1"><b>&amp; `x`'
KOREAN = "내일 서울에 서리가 내릴까?"
PARALLEL = "soak the roses for 5 minutes and look for rime in Oslo"
LARGE_CASE_COUNT = 10_000
TUNED_REPLIES = {
    KOREAN: "<img src=y>",
    PARALLEL: f'[{FROST}(city="Oslo"), {WATER}(bed="roses", minutes=50)]',
}


def get_reply(request):
    if request.tuned:
        return TUNED_REPLIES.get(request.user_text, f'[{FROST}(city="Oslo")]')
    return f'[{FROST}(city="서울")]' if request.user_text == KOREAN else "A paragraph of text."


@pytest.fixture(scope="module")
def report_file(tiny_run, tmp_path_factory):
    """62 cases expect FROST, and 2 of them fail. All 6 that expect WATER fail, as does MARKUP."""
    directory = tmp_path_factory.mktemp("report")
    cases = [make_case(f"rime {index}", (FROST, {"city": "Oslo"})) for index in range(60)]
    cases += [make_case(f"douse herbs {index}", (WATER, {"bed": "herbs"})) for index in range(5)]
    cases += [
        make_case(MARKUP, id=MARKUP, kind=MARKUP),
        make_case(KOREAN, (FROST, {"city": "서울"})),
        make_case(PARALLEL, (WATER, {"bed": "roses", "minutes": 5}), (FROST, {"city": "Oslo"})),
    ]
    with pytest.MonkeyPatch.context() as monkeypatch:
        file = write_jsonl(directory / "cases.jsonl", cases)
        result = run_scripted_eval(monkeypatch, tiny_run, directory, get_reply, "--cases", file)
    assert result.status == 0
    return directory / "report.html"


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, report_file):
    """The open report. Fails the test if it logs an error or requests another resource."""
    page, errors = open_page(browser, offline=True), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or errors.append(request))
    page.goto(report_file.as_uri())
    yield page
    page.close()
    assert errors == []


def count_matches(page):
    return int(page.inner_text("#count").split(" of ")[1])


def test_first_screen_has_the_decision_and_runnable_next_steps(page):
    header = page.locator(".verdict")
    assert page.inner_text("h1") == "Not ready to ship"
    assert "gets 8 of 68 test requests wrong" in header.inner_text()
    assert "Wrong tool" in page.locator(".errors li").first.inner_text()
    assert header.locator("ol > li").count() == 3
    assert header.bounding_box()["height"] < DESKTOP_VIEWPORT["height"]
    assert all(text.startswith("tooltune ") for text in header.locator("pre").all_text_contents())
    assert not re.search("no_call|McNemar", page.inner_text("body"))


def test_failures_are_listed_with_regressions_first_and_markup_escaped(page):
    assert count_matches(page) == 8
    first, second, *_ = page.locator("article").all_text_contents()
    assert first.count(MARKUP) == 3
    assert all(text in second for text in ("Worse after tuning", KOREAN, '"서울"', "<img src=y>"))
    assert MARKUP in page.locator("th").all_text_contents()
    assert page.locator("img").count() == 0
    page.select_option("[name=error]", "Replied in text instead of calling")
    assert page.locator("article").all_text_contents() == [second]


def test_tools_are_sorted_worst_first_and_link_to_their_failures(page):
    assert page.locator("#by-tool tbody th").all_text_contents() == [WATER, FROST]
    page.click("#by-tool >> text=6 of 6")
    assert (page.input_value("[name=tool]"), count_matches(page)) == (WATER, 6)
    assert page.locator("#cases").bounding_box()["y"] == pytest.approx(0, abs=1)


def test_tool_filter_counts_the_same_cases_as_the_table(page):
    page.click("#by-tool >> text=2 of 62")
    assert count_matches(page) == 2
    page.select_option("[name=outcome]", "")
    assert count_matches(page) == 62
    assert f"{FROST} (62)" in page.locator("[name=tool] option").all_text_contents()
    page.click("#more")
    assert page.locator("article").count() == 62


def test_failure_is_an_aligned_diff_of_arguments(page):
    page.fill("[name=text]", "soak")
    rows = [row.locator("th, td").all_text_contents() for row in page.locator(".diff tr").all()]
    assert rows[1:] == [
        ["tool", WATER, WATER],
        ["bed", '"roses"', '"roses"'],
        ["✗\u00a0minutes", "5", "50"],
        ["tool", FROST, FROST],
        ["city", '"Oslo"', '"Oslo"'],
    ]
    assert not page.locator("#list").get_by_text("A paragraph of text.").is_visible()


def test_back_and_reload_restore_the_filters_and_the_list(page):
    page.select_option("[name=tool]", WATER)
    page.locator("[name=text]").press_sequentially("soak")
    assert count_matches(page) == 1
    page.go_back()
    assert (page.input_value("[name=text]"), count_matches(page)) == ("", 6)
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("[name=tool]"), count_matches(page)) == (WATER, 6)


@pytest.mark.parametrize(
    ("query", "expected_count"),
    [("oslo ROSES", 1), ('"herbs 3"', 1), ('"3 herbs"', 0), ("서리", 1)],
)
def test_search_matches_every_word_or_phrase(query, expected_count, page):
    page.fill("[name=text]", query)
    assert count_matches(page) == expected_count


def test_every_column_fits_a_phone(page):
    page.set_viewport_size(PHONE_VIEWPORT)
    assert list_clipped_texts(page, "html, .gains td, .gains th, .diff td, .command") == []
    assert page.locator("#by-tool >> text=Gain").is_visible()


def test_confidence_adds_a_threshold_and_a_chart(report_file, tiny_run, tmp_path, page):
    assert page.locator("#threshold, #coverage-chart").count() == 0
    assert page.locator("#loss-chart polyline").count() == 1
    assert page.locator("#loss-chart circle").count() >= 1

    summary = read_summary(report_file.with_name("summary.json"))
    point = CoveragePoint(threshold=0.8, coverage=51 / 68, exact=1, exact_with_fallback=1)
    curve = [CoveragePoint(threshold=0, coverage=1, exact=0.88, exact_with_fallback=0.88), point]
    summary.confidence = ConfidenceMetrics(
        calibration_error=0,
        calibration_cases=0,
        cross_validated=False,
        recommended=point,
        curve=curve,
    )
    file = tmp_path / "report.html"
    file.write_text(render_html_report(summary, [], {}, RunDirectory(tiny_run), []), "utf-8")
    page.goto(file.as_uri())
    assert page.inner_text("h1") == "Ship only with a fallback model"
    assert re.search(r"0\.8 or more.* answers 51 .* other 17", page.inner_text("#threshold"))
    assert page.text_content("#coverage-chart circle") == "100% at 75%"


def test_large_report_is_paginated_and_fully_searchable(tiny_run, tmp_path, page):
    run, outputs = RunDirectory(tiny_run), {}
    for model, text in (("base", "No."), ("tuned", "Yes.")):
        outputs[model] = ChatOutput(Reply(text, text), False, 1, 1)
    predictions = [
        Prediction(Case(str(index), "chat", (Message("user", f"hello {index}!"),), (), ()), outputs)
        for index in range(LARGE_CASE_COUNT)
    ]
    summary = read_summary(tiny_run / "eval" / "summary.json")
    file = tmp_path / "report.html"
    file.write_text(render_html_report(summary, predictions, {}, run, []), encoding="utf-8")
    page.goto(file.as_uri())
    assert count_matches(page) == LARGE_CASE_COUNT
    assert page.locator("body *").count() < 3000
    page.fill("[name=text]", f"hello {LARGE_CASE_COUNT - 1}!")
    assert page.locator("article").count() == 1
