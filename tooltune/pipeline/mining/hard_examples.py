"""Hard examples: turns on which the model's reply does not match the reference reply."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tooltune.engines.chat_types import ChatOutput
from tooltune.eval.grading import classify_reply
from tooltune.formats.messages import Message
from tooltune.pipeline.mining.examples import MiningExample
from tooltune.tools.error_types import ErrorType


@dataclass(frozen=True)
class HardExample:
    """An example, the turn of it that the model fails, and the model's output on that turn."""

    example: MiningExample
    turn: MiningExample
    """The prefix of `example` that ends in the reference reply."""
    output: ChatOutput

    @property
    def error_type(self) -> ErrorType:
        """The label that `tooltune eval` gives to the same output on the same turn."""
        error_type = classify_reply(self.output.reply, self.turn.to_case())
        assert error_type, "the output of a hard example must not be an exact match"
        return error_type

    def build_rejected_example(self) -> MiningExample:
        """Return the rejected side of a DPO pair: the turn, ending in the model's own reply."""
        reply, truncated = self.output.reply, self.output.cut_off
        if reply.error or truncated:
            rejected = Message("assistant", reply.text)
        else:
            rejected = Message("assistant", reply.content, reply.calls)
        return self.turn.with_messages((*self.turn.row.messages[:-1], rejected), truncated)

    def to_json(self) -> dict[str, Any]:
        """Return one line of the round's `misses.jsonl`."""
        return {
            "kind": self.error_type,
            "row_kind": self.turn.row.kind,
            "messages": [message.to_openai() for message in self.turn.row.messages[:-1]],
            "expected": self.turn.reply.to_openai(),
            "reply": self.output.reply.text,
        }


def count_error_types(hard_examples: Iterable[HardExample]) -> dict[str, int]:
    """Return the number of `hard_examples` of each error type, most frequent first."""
    return dict(Counter(example.error_type for example in hard_examples).most_common())
