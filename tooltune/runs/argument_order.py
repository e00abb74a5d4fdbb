"""Ordering the arguments of recorded calls as the conversation states them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tooltune.formats.messages import Message
from tooltune.runs.recipe import Recipe
from tooltune.tools.tool import Call


def apply_argument_order(messages: Sequence[Message], recipe: Recipe) -> tuple[Message, ...]:
    """Return `messages`, whose calls are in schema order, in the `argument_order` of `recipe`.

    Unlike the generator, this has to search for each value. One that it cannot find comes last.
    """
    if recipe.argument_order == "schema":
        return tuple(messages)
    ordered, text = [], ""
    for message in messages:
        ordered.append(replace(message, calls=tuple(_order_call(c, text) for c in message.calls)))
        if message.role in ("user", "tool"):
            text += f"{message.content}\n".casefold()
    return tuple(ordered)


def _order_call(call: Call, text: str) -> Call:
    def find_value(value: Any) -> int:
        if isinstance(value, dict | list):
            children = value.values() if isinstance(value, dict) else value
            return min(map(find_value, children), default=len(text))
        is_stated = value is not None and not isinstance(value, bool)
        index = text.find(str(value).casefold()) if is_stated else -1
        return len(text) if index < 0 else index

    items = sorted(call.arguments.items(), key=lambda item: find_value(item[1]))
    return replace(call, arguments=dict(items))
