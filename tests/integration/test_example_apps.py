"""The example apps: their recipes, and their real clients against stub servers."""

import importlib
import runpy
import sys
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlsplit

import pytest

from tests.helpers.commands import ROOT, read_jsonl, run_cli
from tests.helpers.stub_servers import (
    make_call_chunks,
    make_text_chunks,
    run_scripted_model,
    run_stub_server,
)
from tooltune.data_gen.phrasebook import read_phrasebook
from tooltune.runs.recipe import load_recipe
from tooltune.storage.yaml_io import read_yaml
from tooltune.tools.load import load_tools

REQUIRED_MODULES = {"clock": [], "weather": [], "web-search": ["dotenv"], "kospi": ["yfinance"]}


def get_script_path(name):
    return ROOT / "serve" / f"{name.replace('-', '_')}.py"


def import_app(name):
    for module in REQUIRED_MODULES[name]:
        pytest.importorskip(module)
    return importlib.import_module(f"serve.{get_script_path(name).stem}")


def has_phrasebook_result_fields(result, name, tool):
    samples = read_phrasebook(load_recipe(name).phrasebook).tools[tool].results
    return {tuple(entry.returns) for entry in samples} == {tuple(result)}


@pytest.mark.parametrize("name", REQUIRED_MODULES)
def test_app_tools_equal_recipe_tools(name, monkeypatch):
    import_app(name)
    with run_scripted_model() as model:
        model.replies = [make_text_chunks("Hello.")]
        monkeypatch.setattr(sys, "argv", [name, "--url", model.url, "Hi"])
        runpy.run_path(str(get_script_path(name)), run_name="__main__")
    trained = load_tools(load_recipe(name).tools)
    assert (
        load_tools(model.chat_requests[0]["tools"]) == trained == load_tools(get_script_path(name))
    )


@pytest.mark.parametrize("name", REQUIRED_MODULES)
def test_phrasebook_is_valid_and_generates_calls_to_every_tool(name, tmp_path):
    recipe = load_recipe(name)
    assert run_cli("phrasebook", "--tools", recipe.tools, "--check", recipe.phrasebook) == 0
    assert run_cli("generate", name, "--rows", 400, "--out", tmp_path / "run") == 0
    rows = read_jsonl(tmp_path / "run" / "data" / "train.jsonl")
    calls = [
        c["function"] for row in rows for m in row["messages"] for c in m.get("tool_calls", ())
    ]
    assert {call["name"] for call in calls} == {tool.name for tool in load_tools(recipe.tools)}
    assert {"tool_result", "near_miss"} <= {row["kind"] for row in rows}
    # Questions that are answered without a call, the search app's timeless ones among them.
    assert read_jsonl(tmp_path / "run" / "data" / "questions.jsonl")


def test_console_continues_after_error_and_escapes_control_characters(monkeypatch, capsys):
    input_lines = ["One", "", "Two"]

    def read_next_line(prompt):
        if not input_lines:
            raise EOFError
        return input_lines.pop(0)

    with run_scripted_model() as model:
        model.replies = [
            (400, "too long"),
            make_call_chunks(get_time={"timezone": "UTC"}),
            make_text_chunks("Noon\x1b[2J"),
        ]
        monkeypatch.setattr(sys, "argv", ["clock", "--url", model.url, "--key-from", "MY_KEY"])
        monkeypatch.setenv("MY_KEY", "mine")
        monkeypatch.setattr("builtins.input", read_next_line)
        with pytest.raises(SystemExit, match="1"):
            runpy.run_path(str(get_script_path("clock")), run_name="__main__")
    assert {entry.headers["authorization"] for entry in model.http_requests} == {"Bearer mine"}
    out, err = capsys.readouterr()
    assert out == "Noon\\x1b[2J\n"
    assert "too long" in err and 'get_time(timezone="UTC") -> {"timezone": "UTC"' in err


def test_clock_resolves_zone_or_city_and_rejects_other_names():
    clock = import_app("clock")
    before = datetime.now(UTC) + timedelta(hours=9)
    output = clock.get_time("asia/seoul")
    after = datetime.now(UTC) + timedelta(hours=9)
    assert f"{before:%F %H:%M}" <= f"{output['date']} {output['time']}" <= f"{after:%F %H:%M}"
    assert has_phrasebook_result_fields(clock.get_time(), "clock", "get_time")
    assert clock.get_time("New York")["timezone"] == "America/New_York"
    for wrong in ("GMT+9", "Asia/Busan", "../UTC"):
        with pytest.raises(ValueError, match="unknown time zone"):
            clock.get_time(wrong)
    phrasebook = read_phrasebook(load_recipe("clock").phrasebook).tools["get_time"]
    zones = [entry.value for entry in phrasebook.parameters["timezone"].values if entry.value]
    assert [clock.get_time(zone)["timezone"] for zone in zones] == zones


def handle_open_meteo_request(request):
    """Gives only the variables that are asked for, as the service does."""
    query = request.query
    if request.path == "/v1/search":
        location = {"name": "Lisbon", "latitude": 38.7, "longitude": -9.1, "admin1": "Lisbon"}
        found = (
            {"results": [location | {"country": "Portugal"}]} if query["name"] == "Lisboa" else {}
        )
        return 200, found | {"generationtime_ms": 0.5}
    assert (query["latitude"], query["longitude"], query["timezone"]) == ("38.7", "-9.1", "auto")
    temperature = {"celsius": 20.0, "fahrenheit": 68.0}[query["temperature_unit"]]
    if "current" in query:
        now = {"temperature_2m": temperature, "weather_code": 2, "wind_speed_10m": 9.4}
        now |= {"relative_humidity_2m": 61}
        return 200, {"current": {name: now[name] for name in query["current"].split(",")}}
    if query["end_date"] > "2031-03-19":
        return 400, {"error": True, "reason": "Parameter 'start_date' is out of allowed range"}
    day = {
        "weather_code": 63,
        "temperature_2m_max": temperature,
        "temperature_2m_min": temperature - 8,
    }
    day |= {"precipitation_probability_max": 85}
    daily = {name: [day[name]] for name in query["daily"].split(",")}
    return 200, {"daily": {"time": [query["start_date"]], **daily}}


def test_weather_queries_open_meteo_for_geocoded_location(monkeypatch):
    weather = import_app("weather")
    with run_stub_server(handle_open_meteo_request) as (url, _):
        for name in ("GEOCODING_URL", "FORECAST_URL"):
            monkeypatch.setattr(weather, name, url + urlsplit(getattr(weather, name)).path)
        now = weather.get_weather("Lisboa", "fahrenheit")
        later = weather.get_forecast("Lisboa", date(2031, 3, 5))
        with pytest.raises(ValueError, match="not found: Atlantis"):
            weather.get_weather("Atlantis")
        with pytest.raises(ValueError, match="out of allowed range"):
            weather.get_forecast("Lisboa", date(2032, 1, 1))
    assert [*now.values()] == ["Lisbon, Portugal", "partly cloudy", 68, "fahrenheit", 9.4, 61]
    assert [*later.values()] == ["Lisbon, Portugal", "2031-03-05", "rain", 20, 12, "celsius", 85]
    assert has_phrasebook_result_fields(now, "weather", "get_weather")
    assert has_phrasebook_result_fields(later, "weather", "get_forecast")


def handle_serper_request(request):
    if request.headers.get("x-api-key") != "right-key":
        return 403, {"message": "Unauthorized.", "statusCode": 403}
    if request.body["q"] == "qqq":
        return 200, {"searchParameters": request.body, "organic": []}
    pages = [{"title": f"Page {n}", "link": f"link {n}", "snippet": f"On {n}"} for n in range(9)]
    box = {"title": "Final score", "answer": "2-1"}
    return 200, {"answerBox": box, "organic": [{"title": "Bare", "link": "bare"}, *pages]}


def test_search_reads_key_from_dotenv_and_never_reports_it(monkeypatch, tmp_path):
    search = import_app("web-search")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SERPER_API_KEY", raising=False)
    with run_stub_server(handle_serper_request) as (url, received):
        monkeypatch.setattr(search, "SEARCH_URL", f"{url}/search")
        for written, output in (
            ("", "no usable key"),
            ("wrong-key", "refused"),
            ('"wrong\\nkey"', "no usable"),
        ):
            (tmp_path / ".env").write_text(f"SERPER_API_KEY={written}\n", encoding="utf-8")
            with pytest.raises(RuntimeError, match=output) as error:
                search.web_search("score")
            assert "wrong" not in str(error.value)
        (tmp_path / ".env").write_text("SERPER_API_KEY=right-key\n", encoding="utf-8")
        found = search.web_search("경기 결과")
        assert received[-1].body == {"q": "경기 결과"}
        with pytest.raises(ValueError, match="no results"):
            search.web_search("qqq")
    assert [entry["snippet"] for entry in found["results"]] == ["2-1", "On 0", "On 1"]
    assert has_phrasebook_result_fields(found, "web-search", "web_search")


CLOSES = {"017670.KS": [50000, 54000, None, 55080], "^KS11": [2500, 2600.5, 2600.5, 2548.49]}


def handle_yahoo_request(request):
    """The cookie, crumb and chart requests that yfinance's source makes."""
    if not request.path.startswith("/v8/finance/chart/"):
        return 200, "crumb" if request.path.endswith("getcrumb") else "{}"
    closes = CLOSES.get(symbol := request.path.rpartition("/")[2])
    if closes is None:
        error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
        return 404, {"chart": {"result": None, "error": error}}
    meta = {"symbol": symbol, "currency": "KRW", "instrumentType": "EQUITY", "priceHint": 2}
    meta |= {"exchangeTimezoneName": "Asia/Seoul", "validRanges": ["1d", "5d", "1mo", "ytd"]}
    quote = dict.fromkeys(["open", "high", "low", "close", "volume"], closes)
    # Adjusted for a dividend, so not what anyone paid.
    adjusted = [close and close - 830 for close in closes]
    opens = [int(datetime(2025, 3, day, tzinfo=UTC).timestamp()) for day in (4, 5, 6, 7)]
    indicators = {"quote": [quote], "adjclose": [{"adjclose": adjusted}]}
    result = {"meta": meta, "timestamp": opens, "indicators": indicators}
    return 200, {"chart": {"result": [result], "error": None}}


def test_kospi_resolves_name_alias_or_code_through_yfinance(monkeypatch, tmp_path):
    kospi = import_app("kospi")
    import yfinance
    from yfinance._http import requests

    yfinance.set_tz_cache_location(str(tmp_path))
    send = requests.Session.request
    with run_stub_server(handle_yahoo_request) as (local, received):
        # Yahoo's hosts are written into yfinance, and every request passes through here.
        monkeypatch.setattr(
            requests.Session,
            "request",
            lambda self, method, url, **more: send(
                self, method, local + urlsplit(url).path, **more
            ),
        )
        quote = {"company": "SK텔레콤", "price": 55080, "change_percent": 2, "date": "2025-03-07"}
        for company in ("SK텔레콤", "017670", "sk 텔레콤", "SKT", "017670.KS"):
            assert kospi.get_stock_price(company) == quote
        change = kospi.get_price_change("SK텔레콤", "ytd")
        assert received[-1].query["range"] == "ytd"
        index = kospi.get_kospi_index()
        with pytest.raises(ValueError, match="가져오지 못했습니다: 999990"):
            kospi.get_stock_price("999990")
        with pytest.raises(ValueError, match="혹시 SK텔레콤인가요"):
            kospi.get_stock_price("SK텔레컴")
    assert [*change.values()] == ["SK텔레콤", "2025-03-04", 10.16, 55080]
    assert [*index.values()] == [2548.49, -2, "2025-03-07"]
    results = {"get_stock_price": quote, "get_price_change": change, "get_kospi_index": index}
    assert all(
        has_phrasebook_result_fields(entry, "kospi", tool) for tool, entry in results.items()
    )


def test_phrasebook_companies_are_unique_app_companies():
    lists = read_phrasebook(load_recipe("kospi").phrasebook).lists
    companies = read_yaml(ROOT / "serve" / "kospi_companies.yaml")
    known = [entry for code, names in companies.items() for entry in (code, *names)]
    assert len(set(known)) == len(known)
    assert {*lists["listed"], *lists["nickname"], *lists["known_code"]} <= set(known)
