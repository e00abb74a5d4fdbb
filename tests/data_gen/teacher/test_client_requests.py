"""The teacher client through `tooltune generate`: concurrency, retries, cache and token budget."""

import json
import shutil
import subprocess
import sys
import threading

import pytest

from tests.helpers.commands import ROOT, run_cli
from tests.helpers.fake_teacher import (
    FROST_TOOL,
    HANG,
    WATER_TOOL,
    RawResponse,
    make_valid_reply,
    run_fake_teacher,
    script_replies,
)


def test_requests_are_concurrent(teacher, command):
    barrier = threading.Barrier(2, timeout=20)

    def reply_after_barrier(request):
        barrier.wait()
        return make_valid_reply(request)

    teacher.reply = reply_after_barrier
    assert run_cli(*command) == 0
    assert sorted(request.tool_name for request in teacher.requests) == [FROST_TOOL, WATER_TOOL]


def test_rate_limits_timeouts_and_malformed_bodies_are_retried(
    teacher, command, read_train_split, retry_delays, monkeypatch
):
    monkeypatch.setenv("TOOLTUNE_TEACHER_TIMEOUT", "1")
    rate_limit = RawResponse(429, "{}", {"Retry-After": "17"})
    teacher.reply = script_replies(
        WATER_TOOL, rate_limit, HANG, RawResponse(200, "<html>"), RawResponse(503)
    )
    assert run_cli(*command) == 0
    assert 17 in retry_delays
    assert "drench" in read_train_split()


@pytest.mark.parametrize(
    "error_message",
    ["Unsupported parameter: use 'max_completion_tokens'", "maximum context length is 12000"],
)
def test_rejected_max_tokens_is_adjusted(error_message, teacher, command, read_train_split):
    rejection = RawResponse(400, json.dumps({"error": {"message": error_message}}))
    teacher.reply = lambda request: (
        rejection if request.body.get("max_tokens", 0) > 8000 else make_valid_reply(request)
    )
    assert run_cli(*command) == 0
    assert "drench" in read_train_split()


@pytest.mark.usefixtures("retry_delays")
def test_connection_error_names_the_host(garden_file, run_directory, capsys):
    with run_fake_teacher() as stopped_server:
        pass
    options = ["--teacher", stopped_server.url, "--teacher_model", "sage", "--out", run_directory]
    assert run_cli("generate", "--tools", garden_file, *options) == 2
    assert "127.0.0.1 cannot be reached" in capsys.readouterr().err


def test_teacher_model_is_required_if_server_has_several(teacher, command, capsys):
    teacher.models = ["large", "small"]
    assert run_cli(*command) == 2
    assert "large, small" in capsys.readouterr().err
    assert run_cli(*command, "--teacher_model", "small") == 0
    assert {request.body["model"] for request in teacher.requests} == {"small"}


def test_reruns_and_saved_recipe_send_no_requests(
    teacher, command, run_directory, read_train_split, tmp_path
):
    recipe_file = run_directory / "recipe.yaml"
    assert run_cli(*command, "--reword", 0.2) == 0
    expected_rows = read_train_split()
    request_counts = (len(teacher.requests), teacher.model_list_count)
    for rerun_command in ([*command, "--reword", 0.2], ["generate", recipe_file]):
        shutil.rmtree(run_directory / "data")
        assert run_cli(*rerun_command) == 0
        assert read_train_split() == expected_rows
    shutil.rmtree(run_directory / "teacher")
    assert run_cli("generate", recipe_file) == 0
    assert run_cli("generate", recipe_file, "--reword", 0, "--out", tmp_path / "other") == 0
    assert (len(teacher.requests), teacher.model_list_count) == request_counts


def test_killed_process_resumes_from_cache(teacher, command, read_train_split):
    retry_started = threading.Event()

    def hang_on_retry(request):
        if request.tool_name == FROST_TOOL:
            return make_valid_reply(request)
        if "could not be used" not in request.text:
            return "invalid"
        retry_started.set()
        return HANG

    teacher.reply = hang_on_retry
    arguments = [sys.executable, "-m", "tooltune", *map(str, command)]
    with subprocess.Popen(arguments, cwd=ROOT) as process:
        while process.poll() is None and not retry_started.wait(0.1):
            pass
        process.kill()
    assert retry_started.is_set()
    teacher.reply, teacher.requests = make_valid_reply, []
    assert run_cli(*command) == 0
    assert [request.tool_name for request in teacher.requests] == [WATER_TOOL]
    assert "drench" in read_train_split() and "rime" in read_train_split()


@pytest.mark.parametrize("reports_usage", [True, False])
def test_budget_is_enforced_across_concurrent_requests_and_reruns(
    reports_usage, teacher, command, capsys
):
    teacher.reports_usage = reports_usage
    teacher.reply = lambda request: (
        make_valid_reply(request) + ("" if request.tool_name else "\nand so on" * 9999)
    )
    options = ["--teacher_budget", 40_000, "--reword", 1]
    command[command.index("--rows") + 1] = 600
    for seed in (0, 1):
        assert run_cli(*command, *options, "--seed", seed) == 0
        assert "teacher_budget is exhausted" in capsys.readouterr().err
        assert 10_000 < sum(request.token_count for request in teacher.requests) <= 40_000


@pytest.mark.usefixtures("retry_delays")
def test_timed_out_request_counts_against_budget(teacher, command, monkeypatch):
    monkeypatch.setenv("TOOLTUNE_TEACHER_TIMEOUT", "1")
    teacher.reply = lambda _: HANG
    assert run_cli(*command, "--teacher_budget", 20_000) == 1
    assert len(teacher.requests) == 2
