"""Multi-turn episodes."""

import pytest

from tests.helpers.scripted_evaluation import FROST, TOWN_CASES, get_town_reply


def test_episode_requires_a_reply_grounded_in_the_tool_result(run_eval):
    call = {"id": "a", "function": {"name": FROST, "arguments": '{"city": "Town7"}'}}
    conversation = [
        {"role": "user", "content": "rime in Town7"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": '{"city": "Town7", "lowest": 14}'},
        {"role": "assistant", "content": "Town7 falls to 14."},
    ]

    def get_reply(request):
        if "tool_response" in request.user_text:
            return (
                f"I see {request.user_text[16:-17]}"[:60]
                if request.tuned
                else "Town7 falls to 140."
            )
        request.tuned = True
        return get_town_reply(request)

    summary = run_eval([{"messages": conversation}, *TOWN_CASES[:1]], get_reply, "--full").summary
    episodes = summary["checks"]["episodes"]
    assert (episodes["cases"], episodes["base"], episodes["tuned"]) == (2, 0, 1)
    assert summary["base"]["exact"] == 1


def test_episode_that_exceeds_the_context_window_is_skipped(run_eval, capsys):
    call = {"id": "a", "function": {"name": FROST, "arguments": '{"city": "Town7"}'}}
    conversation = [
        {"role": "user", "content": "rime in Town7"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "cold " * 100_000},
        {"role": "assistant", "content": "It is cold."},
    ]
    summary = run_eval(
        [{"messages": conversation}, *TOWN_CASES[:2]], get_town_reply, "--full"
    ).summary
    assert (summary["tuned"]["exact"], summary["checks"]["episodes"]["cases"]) == (1, 2)
    assert "Skipped 1 of 3 episodes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "pass_rate"),
    [("QX-7731 is ready.", 1), ("I can't do that: QX-7731.", 0)],
)
def test_quick_evaluation_fails_an_episode_that_reports_success_as_failure(
    answer, pass_rate, run_eval
):
    def get_reply(request):
        return answer if "tool_response" in request.user_text else get_town_reply(request)

    summary = run_eval(TOWN_CASES[:2], get_reply).summary
    assert summary["checks"]["episodes"]["tuned"] == pass_rate
