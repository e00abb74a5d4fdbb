"""What a teacher is sent: API keys and imported data."""

import json
import re

import pytest

from tests.helpers.commands import run_cli, write_jsonl
from tests.helpers.fake_teacher import (
    FROST_TOOL,
    WATER_TOOL,
    RawResponse,
    make_phrasebook_yaml,
    run_fake_teacher,
)
from tests.helpers.openai_messages import make_call_message, make_message
from tooltune.engines.endpoint import EndpointConfig
from tooltune.pipeline.phrasebook import read_teacher_endpoint

API_KEY = "sk-very-secret-0123456789"


def read_all_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return "".join(path.read_text(encoding="utf-8") for path in paths)


@pytest.fixture
def private_data_file(tmp_path):
    rows = [
        {
            "messages": [
                make_message("user", f"frost at {city}?"),
                make_call_message(FROST_TOOL, {"city": city}),
            ]
        }
        for city in (f"Secret{letter}" for letter in "abcdefghij")
    ]
    return write_jsonl(tmp_path / "private.jsonl", rows)


def test_api_key_is_sent_but_never_logged_or_stored(
    teacher, command, run_directory, capsys, monkeypatch
):
    monkeypatch.setenv("TOOLTUNE_TEACHER_KEY", API_KEY)

    def echo_authorization(request):
        authorization = request.headers["authorization"]
        if request.tool_name == FROST_TOOL:
            return RawResponse(400, json.dumps({"error": {"message": f"bad {authorization}"}}))
        return make_phrasebook_yaml(WATER_TOOL, {"requests": [f"{authorization} {{bed}}"]})

    teacher.reply = echo_authorization
    assert run_cli(*command) == 0
    assert teacher.requests[0].headers["authorization"] == f"Bearer {API_KEY}"
    output = "".join(capsys.readouterr())
    assert "HTTP 400 bad Bearer" in output
    assert API_KEY not in output + read_all_files(run_directory)


def test_openai_api_key_is_used_only_for_openai(teacher, command, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, API_KEY)
    assert run_cli(*command) == 0
    assert API_KEY not in repr(teacher.requests)
    assert read_teacher_endpoint("https://api.openai.com/v1").api_key == API_KEY
    assert not read_teacher_endpoint("https://api.openai.com.example/v1").api_key


@pytest.mark.parametrize(
    "url_template", ["http://me:{key}@{host}/v1", "http://{host}/v1?key={key}", "{key}"]
)
def test_url_with_credentials_is_rejected_without_echo(
    url_template, teacher, garden_file, run_directory, capsys
):
    url = url_template.format(key=API_KEY, host=f"127.0.0.1:{teacher.server_port}")
    options = ["--teacher", url, "--out", run_directory]
    assert run_cli("generate", "--tools", garden_file, *options) == 2
    assert API_KEY not in "".join(capsys.readouterr()) + read_all_files(run_directory)


def test_redirect_is_not_followed(teacher, command, capsys):
    with run_fake_teacher() as redirect_target:
        headers = {"Location": f"{redirect_target.url}/chat/completions"}
        teacher.reply = lambda _: RawResponse(307, "", headers)
        assert run_cli(*command) == 2
        assert not redirect_target.requests
    assert "redirects" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("is_loopback", "is_allowed", "is_sent"),
    [(True, False, True), (False, True, True), (False, False, False)],
)
def test_remote_teacher_sees_imported_data_only_if_allowed_and_never_cases(
    is_loopback,
    is_allowed,
    is_sent,
    teacher,
    command,
    run_directory,
    private_data_file,
    monkeypatch,
):
    monkeypatch.setattr(EndpointConfig, "is_loopback", is_loopback)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    options = ["--data", private_data_file, "--holdout", 0.5]
    options += ["--teacher_sees_data", str(is_allowed)]
    assert run_cli(*command, *options, "--reword", 0.5) == (0 if is_sent else 2)
    assert run_cli(*command, *options) == 0
    sent_values = set(re.findall(r"Secret\w", repr(teacher.requests)))
    assert bool(sent_values) == is_sent
    cases_text = (run_directory / "data" / "cases.jsonl").read_text()
    assert sent_values.isdisjoint(re.findall(r"Secret\w", cases_text))


@pytest.mark.parametrize(
    ("host", "expected"),
    [("localhost", True), ("[::1]", True), ("127.0.0.1.example", False), ("192.0.2.1", False)],
)
def test_loopback_is_detected_from_url(host, expected):
    assert read_teacher_endpoint(f"http://{host}:8000").is_loopback == expected
