"""Values and builders that the mining tests share."""

from tooltune.formats.messages import Message
from tooltune.runs.failures import FailureRecord
from tooltune.tools.tool import Call

ROSES = Call("water_plants", {"bed": "roses"})
FROST = Call("get_frost_warning", {"city": "Oslo"})
MAX_LENGTH = 4096


def make_call_message(*calls):
    return Message("assistant", calls=calls)


def make_failure_line(user_text, correction, reason="corrected"):
    """Return a line of the failure log, in which a text reply gets `correction`."""
    messages, reply = (Message("user", user_text),), Message("assistant", "No idea.")
    return FailureRecord(messages, (), reply, reason, correction).to_json(())
