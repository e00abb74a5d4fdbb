"""The agent's client: API key isolation, URL validation and retries."""

import pytest

from tests.helpers.stub_servers import make_text_chunks, run_stub_server
from tooltune.agent.client import AgentClient
from tooltune.agent.events import AgentError
from tooltune.agent.loop import Agent
from tooltune.errors import InputError


def test_api_key_is_sent_only_to_its_url(model, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: for-openai")
    with run_stub_server(lambda request: (200, {})) as (proxy_url, proxy_requests):
        monkeypatch.setenv("HTTP_PROXY", proxy_url)
        monkeypatch.setenv("no_proxy", "")
        model.replies = [make_text_chunks("Hello."), (307, proxy_url)]
        Agent([], model.url).ask("Hi")
        assert not any("authorization" in request.headers for request in model.http_requests)
        with pytest.raises(AgentError, match="redirects are not followed"):
            Agent([], model.url, api_key="mine").ask("Hi")
    assert model.http_requests[-1].headers["authorization"] == "Bearer mine"
    assert "for-openai" not in str(model.http_requests) and not proxy_requests


@pytest.mark.parametrize(
    "url",
    ["localhost:8000", "http://me:secret@localhost", "http://[", "http://localhost/?key=secret"],
)
def test_invalid_url_is_rejected_without_being_quoted(url):
    with pytest.raises(InputError, match=r"expected a URL|no key, password") as caught:
        AgentClient(url)
    assert "secret" not in str(caught.value)


def test_transient_errors_are_retried_twice(model):
    unavailable = (503, "busy", {"Retry-After": "0"})
    model.replies = [unavailable, unavailable, make_text_chunks("Hello."), *[unavailable] * 4]
    agent = Agent([], model.url)
    assert agent.ask("Hi") == "Hello."
    with pytest.raises(AgentError, match="HTTP 503 busy"):
        agent.ask("Hi")
    assert len(model.chat_requests) == 6
