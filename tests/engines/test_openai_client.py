"""Error translation, retries, timeouts and key redaction, against loopback stub servers."""

import asyncio
import threading
import time
from contextlib import aclosing, closing

import pytest

from tests.helpers.commands import run_python
from tests.helpers.stub_servers import run_stub_server
from tooltune.engines.endpoint import EndpointOptionNames, parse_endpoint
from tooltune.engines.openai_client import (
    AsyncOpenAIClient,
    OpenAIClient,
    RequestError,
    RetryPolicy,
    run_with_retries,
)
from tooltune.errors import InputError

API_KEY = "sk-secret-0123456789"
OPTION_NAMES = EndpointOptionNames("stub", "--url", "--model", "STUB_KEY", "STUB_TIMEOUT")
MODELS = {"data": [{"id": "small"}]}
UNAVAILABLE = (503, "", {"Retry-After": "0"})


def make_error_body(message, code=None):
    return {"error": {"message": message, "code": code}}


def open_client(url):
    return closing(OpenAIClient(parse_endpoint(url, OPTION_NAMES, API_KEY)))


def list_models(url):
    with open_client(url) as client:
        return client.list_models()


def create_chat_completion(url, *, retry=False):
    async def send_request():
        endpoint = parse_endpoint(url, OPTION_NAMES, API_KEY)
        async with aclosing(AsyncOpenAIClient(endpoint)) as client:

            def attempt():
                return client.create_chat_completion("small", [], 10)

            return await (run_with_retries(attempt, endpoint) if retry else attempt())

    return asyncio.run(send_request())


sync_and_async = pytest.mark.parametrize("send_request", [list_models, create_chat_completion])


@sync_and_async
@pytest.mark.parametrize(
    ("response", "expected_message", "is_permanent"),
    [
        ((400, make_error_body(f"bad\n {API_KEY}")), "HTTP 400 bad ***", True),
        (
            (401, make_error_body(API_KEY[:12])),
            "HTTP 401, the API key is missing or invalid; set STUB_KEY",
            True,
        ),
        ((403, make_error_body("log is off", "failure_log_off")), "HTTP 403 log is off", True),
        ((404, ""), "HTTP 404; check the URL's path and --model", True),
        (
            (307, "/elsewhere"),
            "HTTP 307, and redirects are not followed; set --url to the final URL",
            True,
        ),
        ((429, "slow down"), "HTTP 429 slow down", False),
        ((500, make_error_body("x" * 900)), "HTTP 500 " + "x" * 500, False),
        ((200, "<html>"), "the response is not in the OpenAI format", False),
    ],
)
def test_error_response_is_translated(send_request, response, expected_message, is_permanent):
    with (
        run_stub_server(lambda _: response) as (url, requests),
        pytest.raises(RequestError) as caught,
    ):
        send_request(url)
    assert (str(caught.value), caught.value.is_permanent) == (expected_message, is_permanent)
    [request] = requests
    assert request.headers["authorization"] == f"Bearer {API_KEY}"


@sync_and_async
def test_stalled_request_times_out(send_request, monkeypatch):
    monkeypatch.setenv("STUB_TIMEOUT", "0.2")
    release = threading.Event()
    with run_stub_server(lambda _: (release.wait(60), (200, {}))[1]) as (url, _):
        with pytest.raises(RequestError, match=r"within 0\.2 s \(set by STUB_TIMEOUT\)") as caught:
            send_request(url)
        release.set()
    assert caught.value.may_be_billed


def test_timeout_covers_slowly_sent_body(monkeypatch):
    monkeypatch.setenv("STUB_TIMEOUT", "0.3")

    def send_slowly():
        for _ in range(200):
            time.sleep(0.05)
            yield {}

    with (
        run_stub_server(lambda _: (200, send_slowly())) as (url, _),
        pytest.raises(RequestError, match="no response within"),
    ):
        create_chat_completion(url)


@sync_and_async
def test_stopped_server_is_unreachable(send_request):
    with run_stub_server(lambda _: (200, {})) as (url, _):
        pass
    with pytest.raises(RequestError, match="cannot be reached") as caught:
        send_request(url)
    assert caught.value.is_unreachable and not caught.value.may_be_billed


def test_retry_delay_doubles_and_honours_retry_after():
    policy = RetryPolicy(max_attempts=4, max_delay_seconds=20)
    delays = [policy.get_delay_seconds(RequestError("busy"), count) for count in (1, 2, 3, 4)]
    assert delays == [0.5, 1, 2, None]
    assert policy.get_delay_seconds(RequestError("busy", retry_delay_seconds=17), 1) == 17
    assert policy.get_delay_seconds(RequestError("busy", retry_delay_seconds=21), 1) is None
    assert policy.get_delay_seconds(RequestError("bad", is_permanent=True), 1) is None


def test_stream_is_retried_only_until_it_starts():
    responses = [UNAVAILABLE, (200, [{"n": 1}, make_error_body(f"crash {API_KEY}")])]
    events = []
    with (
        run_stub_server(lambda _: responses.pop(0)) as (url, requests),
        open_client(url) as client,
        pytest.raises(RequestError, match=r"^crash \*\*\*$"),
        client.open_stream("/completions", {}, RetryPolicy(max_attempts=3)) as stream,
    ):
        events.extend(stream)
    assert events == [{"n": 1}]
    assert [request.body for request in requests] == [{"stream": True}] * 2


@pytest.mark.parametrize(
    ("response", "error_class", "attempt_count"),
    [(UNAVAILABLE, RequestError, 5), ((400, ""), RequestError, 1), ((401, ""), InputError, 1)],
)
def test_batch_request_retries_only_transient_errors(response, error_class, attempt_count):
    with run_stub_server(lambda _: response) as (url, requests), pytest.raises(error_class):
        create_chat_completion(url, retry=True)
    assert len(requests) == attempt_count


def test_unsupported_max_tokens_field_is_replaced_and_completion_is_redacted():
    def handle_request(request):
        if "max_tokens" in request.body:
            return 400, make_error_body("Unsupported parameter: use 'max_completion_tokens'")
        call = {"function": {"name": "f", "arguments": {"key": API_KEY}}}
        return 200, {"choices": [{"message": {"content": API_KEY, "tool_calls": [call]}}]}

    with run_stub_server(handle_request) as (url, requests):
        result = create_chat_completion(url, retry=True)
    assert requests[-1].body["max_completion_tokens"] == 10
    assert (result.text, result.calls) == ("***", [("f", '{"key": "***"}')])
    assert result.total_tokens is None


def test_readiness_probe_tolerates_only_transient_errors():
    responses = [UNAVAILABLE, (200, MODELS), (200, {"data": None}), (401, "")]
    with run_stub_server(lambda _: responses.pop(0)) as (url, _), open_client(url) as client:
        assert client.probe_models() is None
        assert [model.id for model in client.probe_models()] == ["small"]
        assert client.probe_models() == []
        with pytest.raises(RequestError, match="401"):
            client.probe_models()


def test_import_does_not_load_sdk():
    source = "import sys, tooltune.engines.openai_client; print('openai' in sys.modules)"
    assert run_python("-c", source).stdout == "False\n"
