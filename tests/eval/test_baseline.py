"""Selection of the base model's prompt."""

import pytest

from tests.helpers.export_runs import create_random_run
from tests.helpers.sample_tools import STRING, make_tool
from tests.helpers.scripted_evaluation import FROST, TOWN_CASES, get_town_reply, render_calls
from tooltune import Call
from tooltune.runs.cases import load_held_out_cases
from tooltune.runs.trained import TrainedRun, create_renderer


def test_baseline_prompt_is_selected_on_validation_cases(run_eval, tiny_run):
    run = TrainedRun.open(tiny_run)
    json_renderer = create_renderer(run.recipe.model_copy(update={"format": "json"}))
    gold = {f"rime in Town{n}": [Call(FROST, {"city": f"Town{n}"})] for n in range(3)}
    for held_out in load_held_out_cases(run.directory, "validation"):
        gold[held_out.messages[-1].content] = held_out.continuation[0].calls

    def get_reply(request):
        """The base needs JSON, examples and the grammar. In hermes it passes only test cases."""
        if request.tuned:
            return get_town_reply(request)
        if "<tool_call>" in request.prompt and "Town" in request.user_text:
            return f'<tool_call>{{"name": "{FROST}", "arguments": {{"city": "Town0"}}}}</tool_call>'
        has_examples = (
            '"parameters": {...}' in request.prompt and request.prompt.count("model\n{") >= 6
        )
        calls = has_examples and request.grammar and gold.get(request.user_text)
        return render_calls(json_renderer, calls, run.tools) if calls else "No."

    result = run_eval(TOWN_CASES[:3], get_reply, "--full")
    base, others = result.summary["base"], result.summary["others"]
    assert (base["format"], base["examples"], base["grammar"], base["exact"]) == (
        "json",
        7,
        True,
        1,
    )
    assert all(line["base"]["exact"] for line in result.predictions)
    assert {name: metrics["exact"] for name, metrics in others.items()} == {
        "base_without_grammar": 0,
        "tuned_without_grammar": 1,
    }


@pytest.mark.parametrize(
    ("name", "expected_prompt", "listing_text", "call_text"),
    [
        (
            "functiongemma",
            "native",
            "<start_function_declaration>",
            f"<start_function_call>call:{FROST}{{city:<escape>Town0<escape>}}<end_function_call>",
        ),
        ("smollm2", "described", "Get the frost warning", f'[{FROST}(city="Town0")]'),
    ],
)
def test_quick_eval_gives_base_its_own_prompt(
    name, expected_prompt, listing_text, call_text, run_eval, tiny_model, tmp_path
):
    settings = {"format": "pythonic", "tool_listing": "names"}
    run = create_random_run(tmp_path / "run", tiny_model(name), **settings).directory.path

    def get_reply(request):
        return call_text if listing_text in request.prompt else "No."

    summary = run_eval(TOWN_CASES[:1], get_reply, run=run).summary
    assert summary["base_prompt"] == expected_prompt
    assert (summary["base"]["exact"], summary["tuned"]["exact"]) == (1, 0)


def test_base_sees_the_names_if_descriptions_do_not_fit(run_eval, tiny_model, tmp_path):
    tools = [make_tool(FROST, "Get the frost warning. " * 9000, city=STRING)]
    settings = {"format": "pythonic", "tool_listing": "none"}
    run = create_random_run(tmp_path / "run", tiny_model("smollm2"), tools, **settings)

    def get_reply(request):
        return f'[{FROST}(city="Town0")]' if FROST in request.prompt else "No."

    summary = run_eval(TOWN_CASES[:1], get_reply, run=run.directory.path).summary
    assert (summary["base_prompt"], summary["base"]["exact"]) == ("names", 1)
