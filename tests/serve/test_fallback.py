"""Confidence in the API, and the fallback to a stub of a larger model."""

import json
import math
import threading
from contextlib import contextmanager

import pytest

from tests.helpers.api_requests import (
    CHAT_PATH,
    CHAT_REQUEST,
    INVALID_CALL,
    MESSAGES_PATH,
    MESSAGES_REQUEST,
    RESPONSES_PATH,
    RESPONSES_REQUEST,
    VALID_CALL,
    fetch_response,
)
from tests.helpers.commands import run_cli
from tests.helpers.scored_engine import ScoredEngine
from tests.helpers.scripted_server import TIMEOUT_SECONDS, run_front_end
from tests.helpers.stub_servers import run_stub_server
from tooltune.formats.messages import Message
from tooltune.pipeline.mining.corrections import read_corrections
from tooltune.serve.fallback import Fallback
from tooltune.tools.tool import Call

API_KEY = "secret-fallback-key"
CONFIDENT, UNSURE = (VALID_CALL, 0.01), ('Well.\n[water_plants(bed="herbs")]', 9)


def make_answer(**arguments):
    call = {"function": {"name": "water_plants", "arguments": json.dumps(arguments)}}
    return 200, {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}


@pytest.fixture
def serve_with_fallback(run, monkeypatch):
    """A function that serves `local_reply`, and yields a client and the fallback's requests."""
    monkeypatch.setenv("TOOLTUNE_FALLBACK_KEY", API_KEY)

    @contextmanager
    def serve_reply(local_reply, handle_request=lambda _: make_answer(bed="roses"), **options):
        engine = ScoredEngine(run.renderer, lambda _: local_reply)
        with run_stub_server(handle_request) as (url, requests):
            fallback = Fallback.connect(url, "large", 0.6, "Be brief.", **options)
            with run_front_end(run, engine, fallback=fallback) as client:
                yield client, requests

    return serve_reply


def test_confident_reply_and_base_model_stay_local(serve_with_fallback):
    with serve_with_fallback(CONFIDENT) as (client, requests):
        [choice] = client.chat.completions.create(**CHAT_REQUEST).choices
        assert (choice.answered_by, choice.confidence > 0.9, requests) == ("local", True, [])
        assert 'tooltune_answers_total{by="local"} 1.0' in fetch_response(client, "/metrics")[1]
    with serve_with_fallback(UNSURE) as (client, requests):
        [choice] = client.chat.completions.create(**CHAT_REQUEST | {"model": "base"}).choices
        assert (choice.answered_by, requests) == ("local", [])


def test_text_reply_confidence_depends_on_the_probability_of_a_call(run):
    def get_confidence(alternative):
        engine = ScoredEngine(run.renderer, lambda _: ("Hi.", 1), ((alternative, math.log(0.3)),))
        request = CHAT_REQUEST | {"messages": [{"role": "user", "content": "hello"}]}
        with run_front_end(run, engine) as client:
            return client.chat.completions.create(**request).choices[0].confidence

    assert get_confidence("[") < 0.7 < 0.95 < get_confidence("Hello")


@pytest.mark.parametrize("local_reply", [UNSURE, (INVALID_CALL, 0.01)])
def test_unsure_or_invalid_reply_is_replaced(serve_with_fallback, local_reply, run):
    with serve_with_fallback(local_reply) as (client, requests):
        options = {"tool_choice": "required", "parallel_tool_calls": False, "stop": ["END"]}
        completion = client.chat.completions.create(**CHAT_REQUEST, **options)
        chunks = list(client.chat.completions.create(**CHAT_REQUEST, stream=True))
        metrics = fetch_response(client, "/metrics")[1]

    choice, streamed = completion.choices[0], [chunk.choices[0] for chunk in chunks]
    for last_choice in (choice, streamed[-1]):
        assert (last_choice.answered_by, last_choice.fallback_model) == ("fallback", "large")
        assert last_choice.confidence < 0.6
    assert choice.message.tool_calls[0].function.arguments == '{"bed": "roses"}'
    assert streamed[0].delta.tool_calls[0].function.arguments == '{"bed": "roses"}'
    assert not any(part.delta.content for part in streamed)
    assert 'tooltune_answers_total{by="fallback"} 2.0' in metrics
    body = requests[0].body
    assert body.items() >= (options | {"model": "large", "tools": CHAT_REQUEST["tools"]}).items()
    assert body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert body["messages"][1]["content"].startswith("Today is ")
    assert requests[0].headers["authorization"] == f"Bearer {API_KEY}"
    assert read_corrections(run, (), lambda _: True) == []


def test_translated_apis_name_answering_model(serve_with_fallback):
    requests = {RESPONSES_PATH: RESPONSES_REQUEST, MESSAGES_PATH: MESSAGES_REQUEST}
    with serve_with_fallback(UNSURE) as (client, _):
        for path, request in requests.items():
            body = json.loads(fetch_response(client, path, request)[1])
            assert (body["answered_by"], body["fallback_model"]) == ("fallback", "large")
            assert body["confidence"] < 0.6
            _, events = fetch_response(client, path, request | {"stream": True})
            assert '"fallback_model": "large"' in events and "Well." not in events


def test_only_valid_unforced_answers_are_logged_for_mining(serve_with_fallback, run):
    answers = [make_answer(bed="lawn"), make_answer(bed="herbs"), make_answer(bed="roses")]
    with serve_with_fallback(UNSURE, lambda _: answers.pop(0), logs_answers=True) as (client, _):
        [choice] = client.chat.completions.create(**CHAT_REQUEST).choices
        client.chat.completions.create(**CHAT_REQUEST, tool_choice="required")
        assert choice.call_error["kind"] == "invalid_arguments"
        assert not run.directory.failures_file.exists()
        client.chat.completions.create(**CHAT_REQUEST)

    [example] = read_corrections(run, (), lambda _: True)
    expected = Message("assistant", calls=(Call("water_plants", {"bed": "roses"}),))
    assert example.row.messages == (Message("user", "Water the roses."), expected)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((500, {"error": {"message": f"bad {API_KEY}"}}), "HTTP 500 bad ***"),
        ((401, {"error": {"message": API_KEY}}), "set TOOLTUNE_FALLBACK_KEY"),
        ((200, "<html>"), "not in the OpenAI format"),
    ],
)
def test_failed_fallback_is_a_502_without_the_key(serve_with_fallback, response, cause, stream):
    with serve_with_fallback(UNSURE, lambda _: response) as (client, requests):
        status, text = fetch_response(client, CHAT_PATH, CHAT_REQUEST | {"stream": stream})
        metrics = fetch_response(client, "/metrics")[1]

    assert (status, json.loads(text)["error"]["code"], len(requests)) == (502, "fallback_failed", 1)
    assert cause in text
    assert API_KEY not in text
    assert 'tooltune_fallback_errors_total{code="fallback_failed"} 1.0' in metrics


def test_stalled_fallback_is_a_504(serve_with_fallback, monkeypatch):
    monkeypatch.setenv("TOOLTUNE_FALLBACK_TIMEOUT", "0.1")
    released = threading.Event()

    def stall_request(_):
        released.wait(TIMEOUT_SECONDS)
        return make_answer(bed="roses")

    with serve_with_fallback(UNSURE, stall_request) as (client, _):
        status, text = fetch_response(client, CHAT_PATH, CHAT_REQUEST)
        released.set()

    assert (status, json.loads(text)["error"]["code"]) == (504, "fallback_timeout")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-confidence", 0.5], "--fallback-url"),
        (["--log-fallback"], "--fallback-url"),
        (["--fallback-url", "URL"], "--min-confidence"),
        (["--fallback-url", "URL", "--min-confidence", 80], "expected 0 to 1"),
        (["--fallback-url", "URL", "--min-confidence", 0.5], "--fallback-model"),
        (
            ["--fallback-url", "URL", "--min-confidence", 1, "--log-fallback", "--no-failure-log"],
            "--log-fallback",
        ),
    ],
)
def test_invalid_options_are_rejected(run, options, message, capsys):
    with run_stub_server(lambda _: (200, {"data": [{"id": "a"}, {"id": "b"}]})) as (url, _):
        options = [url if option == "URL" else option for option in options]
        assert run_cli("serve", run.directory.path, *options) == 2
    assert message in capsys.readouterr().err
