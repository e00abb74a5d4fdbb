"""Builders of chat messages in the OpenAI wire format."""


def make_message(role, content, **extra_fields):
    """Return a message with `role`, `content` and any `extra_fields`."""
    return {"role": role, "content": content, **extra_fields}


def make_call_message(name, arguments, call_id="a"):
    """Return an assistant message that calls the tool `name` with `arguments`."""
    tool_call = {"id": call_id, "function": {"name": name, "arguments": arguments}}
    return make_message("assistant", None, tool_calls=[tool_call])
