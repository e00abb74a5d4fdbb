"""Sampled argument values and their surface forms."""

import re
from datetime import date, timedelta

import pytest

from tests.helpers.generated_rows import (
    generate_english_splits,
    get_calls,
    get_kennel_dataset,
    get_user_text,
    join_contents,
    list_row_calls,
)
from tests.helpers.sample_tools import GARDEN_TOOLS, STRING, make_tool


def test_free_text_values_are_copied_from_the_request_and_diverse():
    city_calls = [
        (row, c)
        for row, c in list_row_calls(generate_english_splits(GARDEN_TOOLS)["train"])
        if "city" in c.arguments
    ]
    assert all(call.arguments["city"] in get_user_text(row) for row, call in city_calls)
    assert len({call.arguments["city"] for _, call in city_calls}) > 0.7 * len(city_calls) > 50


@pytest.mark.parametrize("pattern", [r"^[A-Z]{2}-\d{4}$", r"^(0[1-9]|1[0-2])/[1-9]\d{5}$"])
def test_pattern_values_match_and_rarely_repeat(pattern):
    tool = make_tool("trackParcel", "Track a parcel.", ["code"], code=STRING | {"pattern": pattern})
    codes = [
        call.arguments["code"]
        for _, call in list_row_calls(generate_english_splits([tool])["train"])
    ]
    assert all(re.search(pattern, code) for code in codes)
    assert len(set(codes)) > 0.8 * len(codes) > 200


def test_relative_dates_resolve_from_today_and_end_follows_start():
    tomorrow_count = 0
    for row in get_kennel_dataset().splits["train"]:
        for call in get_calls(row):
            days = [call.arguments.get(key) for key in ("start_date", "end_date")]
            assert not all(days) or days[0] <= days[1]
        text = join_contents(row.messages, "user").lower()
        if row.kind == "single" and re.search(r"(?<!after )tomorrow", text) and any(days):
            assert row.today + timedelta(1) in [date.fromisoformat(day) for day in days if day]
            tomorrow_count += 1
    assert tomorrow_count > 20
