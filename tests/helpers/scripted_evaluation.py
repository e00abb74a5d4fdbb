"""Runs `tooltune eval` on a real run directory, with scripted replies in place of a model."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.helpers.commands import read_json, read_jsonl, run_cli
from tooltune.formats.messages import Message
from tooltune.formats.renderer import Renderer
from tooltune.runs.rows import find_last_reply_start
from tooltune.runs.trained import TrainedRun

WATER, FROST = "water_plants", "get_frost_warning"


@dataclass
class ScriptedRequest:
    """What a reply function receives."""

    prompt: str
    tuned: bool
    grammar: bool

    @property
    def user_text(self):
        """The last user turn of a Gemma prompt, without the tool listing."""
        turn = self.prompt.rpartition("<start_of_turn>user\n")[2].partition("<end_of_turn>")[0]
        return turn.rpartition("\n\n")[2]


@dataclass
class ScriptedEngine:
    """An engine that returns the tokens of `get_reply(request)`, up to the token limit."""

    renderer: Renderer
    get_reply: Callable[[ScriptedRequest], str]
    context = 16384

    def complete(self, requests, *, tuned):
        for index, request in enumerate(requests):
            prompt = self.renderer.decode(request.prompt)
            text = self.get_reply(ScriptedRequest(prompt, tuned, bool(request.grammar)))
            tokens = self.renderer.tokenizer.encode(text, add_special_tokens=False).ids
            yield index, [*tokens, self.renderer.stop_ids[0]][: request.sampling.max_tokens]


@dataclass
class EvalOutput:
    """The exit status and the files of one `tooltune eval`."""

    status: int
    directory: Path

    @cached_property
    def summary(self):
        assert self.status == 0
        return read_json(self.directory / "summary.json")

    @cached_property
    def predictions(self):
        assert self.status == 0
        return read_jsonl(self.directory / "predictions.jsonl")


def run_scripted_eval(monkeypatch, run, output_directory, get_reply, *options):
    """Evaluate `run` with `get_reply` as both models, in quick mode unless `--full` is given."""
    engine = ScriptedEngine(TrainedRun.open(run).renderer, get_reply)
    monkeypatch.setattr(TrainedRun, "open_engine", lambda *_: nullcontext(engine))
    mode = [] if "--full" in options else ["--quick"]
    status = run_cli("eval", run, "--out", output_directory, *mode, *options)
    return EvalOutput(status, output_directory)


def make_case(user_text, *calls, **fields):
    """Return a line of a case file. Each of `calls` is a tool name and its arguments."""
    expected = [
        {"name": name, "arguments": {key: [value] for key, value in arguments.items()}}
        for name, arguments in calls
    ]
    return {"messages": [{"role": "user", "content": user_text}], "expected": expected, **fields}


def render_calls(renderer, calls, tools):
    """Return `calls` as the chat template of `renderer` writes them."""
    messages = (Message("user", "?"), Message("assistant", calls=tuple(calls)))
    tokens = renderer.render_training_row(messages, tools)
    return renderer.decode(tokens.ids[find_last_reply_start(tokens) : -1])


TOWN_CASES = [
    make_case(f"rime in Town{number}", (FROST, {"city": f"Town{number}"})) for number in range(30)
]


def get_town_reply(request, correct_count=30):
    """The tuned model passes the first `correct_count` of `TOWN_CASES`. The base never calls."""
    number = request.user_text.removeprefix("rime in Town")
    is_correct = request.tuned and number.isdecimal() and int(number) < correct_count
    return f'[{FROST}(city="Town{number}")]' if is_correct else "No."


def edit_recipe(run, old, new):
    text = (run / "recipe.yaml").read_text(encoding="utf-8")
    assert old in text
    (run / "recipe.yaml").write_text(text.replace(old, new), encoding="utf-8")
