"""The text interface to an agent: a human-readable call syntax, and the example apps' REPL."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from cyclopts import App

from tooltune.agent.client import DEFAULT_URL, read_api_key
from tooltune.agent.events import AgentError, Replied, Returned, Text
from tooltune.agent.loop import Agent
from tooltune.errors import InputError
from tooltune.formats.parser import parse
from tooltune.storage.json_io import to_json
from tooltune.terminal import escape_control_characters, log_info
from tooltune.tools.tool import Call, Tool

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def format_call(call: Call) -> str:
    """Return `call` as `name(argument="value")`, with the values in JSON."""
    arguments = (
        f"{name if _IDENTIFIER.fullmatch(name) else to_json(name)}={to_json(value)}"
        for name, value in call.arguments.items()
    )
    return f"{call.name}({', '.join(arguments)})"


def parse_calls(text: str, tools: Sequence[Tool]) -> tuple[Call, ...]:
    """Parse the lines of `text` as calls to `tools`. This is the inverse of `format_call`.

    Raises:
        InputError: A line is not a valid call. The message has its line number.
    """
    calls: list[Call] = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            reply = parse(f"[{line.strip()}]", format="pythonic", tools=tools)
            if reply.error and reply.error.kind in ("unknown_tool", "invalid_arguments"):
                raise InputError(f"line {line_number}: {reply.error.message}")
            if not reply.calls or reply.content:
                raise InputError(
                    f'line {line_number}: expected a call such as name(argument="value")'
                )
            calls += reply.calls
    return tuple(calls)


def run_console(functions: Sequence[Callable[..., Any]], description: str | None) -> None:
    """Parse the command line, and answer questions with an agent.

    Answers go to stdout, and calls and their results to stderr. The exit status is 2 for invalid
    options, and 1 if any question got no answer.

    Args:
        functions: The agent's tools.
        description: The text for `--help`.
    """
    app = App(
        help=description, help_format="plaintext", version_flags=(), result_action="return_value"
    )

    @app.default
    def answer_questions(
        *question: str, url: str = DEFAULT_URL, model: str = "tuned", key_from: str | None = None
    ) -> None:
        """Answer one question, or each line of stdin.

        Args:
            question: The question. If omitted, each line of stdin is one.
            url: The base URL of an OpenAI-compatible server.
            model: The model's name on that server.
            key_from: The environment variable that holds the server's API key.
        """
        try:
            agent = Agent(functions, url, model, api_key=read_api_key(key_from))
        except InputError as error:
            log_info(str(error))
            sys.exit(2)
        questions = [" ".join(question)] if question else _read_questions()
        # A list, so that the session continues after an error.
        successes = [_print_answer(agent, text) for text in questions]
        if not all(successes):
            sys.exit(1)

    app(sys.argv[1:])


def _read_questions() -> Iterator[str]:
    with suppress(EOFError):
        while True:
            if line := input("> " if sys.stdin.isatty() else "").strip():
                yield line


def _print_answer(agent: Agent, question: str) -> bool:
    """Stream the answer to `question`, and return whether it completed without an error."""
    try:
        for event in agent.stream(question):
            match event:
                case Text(text):
                    print(escape_control_characters(text), end="", flush=True)
                case Replied(message) if message.content:
                    print(flush=True)
                case Returned(call, content):
                    log_info(escape_control_characters(f"{format_call(call)} -> {content}"))
    except AgentError as error:
        log_info(escape_control_characters(str(error)))
        return False
    return True
