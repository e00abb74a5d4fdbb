"""Builds the messages of one conversation, turn by turn. The scenarios call it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tooltune.data_gen.call_sampler import SampledArguments, ToolCallSampler, UserTurn
from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.languages.base import GenerationContext
from tooltune.data_gen.templates import Segment, join_segments
from tooltune.formats.messages import Message
from tooltune.tools.tool import Call

_ASIDE_PROBABILITY = 0.12


class ConversationBuilder:
    """Accumulates one conversation, sampled from `phrasebook` with the settings in `context`.

    With `follows_request_order`, a call's arguments are in the order in which they were stated.

    Attributes:
        messages: The messages so far.
        opening: The segments of the first request's template, which define the row's family.
        required_tools: The names of the tools that the row's toolset must contain.
        excluded_tool: The name of a tool that the toolset must not contain.
    """

    def __init__(
        self,
        phrasebook: CompiledPhrasebook,
        context: GenerationContext,
        follows_request_order: bool,
    ) -> None:
        self.phrasebook, self.context, self.rng = phrasebook, context, context.rng
        self.messages: list[Message] = []
        self.opening: Sequence[Segment] = ()
        self.required_tools: set[str] = set()
        self.excluded_tool: str | None = None
        self._call_count = 0
        self._follows_request_order = follows_request_order
        self._stated_names: list[str] = []

    def sample_phrase(self, list_name: str, **slot_values: str) -> list[Segment]:
        """Sample an entry of the list `list_name`, and fill its slots from `slot_values`."""
        return self.phrasebook.get_list_template(list_name).sample_segments(self.rng, slot_values)

    def sample_request(
        self, sampler: ToolCallSampler, arguments: SampledArguments, deferred: Collection[str] = ()
    ) -> UserTurn:
        """Sample a request, without adding it, and mark its tool as required.

        Args:
            sampler: The sampler of the requested tool.
            arguments: The arguments that the request states.
            deferred: Parameters that a later turn gives, so the request does not allude to them.
        """
        self.required_tools.add(sampler.tool.name)
        absent = [
            name for name in sampler.parameters if name not in arguments and name not in deferred
        ]
        return sampler.sample_request(arguments, absent, self.rng)

    def add_user_message(
        self, turn: UserTurn, prefix_list: str = "before", references: Collection[str] = ()
    ) -> list[str]:
        """Add a user message, with a random prefix, suffix and typing noise.

        Args:
            turn: The sentences of the message.
            prefix_list: The name of the list that the prefix is sampled from.
            references: Arguments whose text is a reference ("that city") and not a value. Their
                text is formatted like ordinary text.

        Returns:
            The names of the arguments that the message states, in order.
        """
        rng, self.opening = self.rng, self.opening or turn.opening
        sentences = [
            [
                s if isinstance(s, str) or (s.text and s.name not in references) else s.text
                for s in sentence
            ]
            for sentence in turn.sentences
        ]
        sentences[0] = [*self.sample_phrase(prefix_list), " ", *sentences[0]]
        sentences[-1] += self.sample_phrase("after")
        if rng.random() < _ASIDE_PROBABILITY:
            sentences.insert(rng.choice([0, 0, len(sentences)]), self.sample_phrase("aside"))
        text = self.context.language.format_user_message(sentences, rng, self.context.is_casual)
        self.messages.append(Message("user", text))
        names = turn.get_argument_names()
        self._stated_names += names
        return names

    def add_assistant_message(self, *sentences: Sequence[Segment] | str) -> None:
        """Add an assistant message that consists of `sentences`."""
        texts = (s if isinstance(s, str) else join_segments(s) for s in sentences)
        text = self.context.language.format_assistant_message(" ".join(texts).strip())
        self.messages.append(Message("assistant", text))

    def add_calls(self, *calls: tuple[ToolCallSampler, SampledArguments]) -> Call:
        """Add one assistant message that makes all of `calls`, and return the first call."""
        tool_calls = []
        for sampler, arguments in calls:
            values = sampler.build_call_arguments(arguments)
            if self._follows_request_order:
                values = {n: values[n] for n in self._stated_names if n in values} | values
            tool_calls.append(Call(sampler.tool.name, values, f"call_{self._call_count}"))
            self._call_count += 1
        self.messages.append(Message("assistant", calls=tuple(tool_calls)))
        return tool_calls[0]

    def add_request_and_call(self, sampler: ToolCallSampler, arguments: SampledArguments) -> Call:
        """Add a request that states `arguments` and a call to `sampler.tool`; return the call."""
        self.add_user_message(self.sample_request(sampler, arguments))
        return self.add_calls((sampler, arguments))

    def add_tool_message(self, call: Call, content: str) -> None:
        """Add `content` as the result of `call`."""
        self.messages.append(Message("tool", content, call_id=call.id))

    def add_result(
        self, sampler: ToolCallSampler, call: Call, required_fields: Mapping[str, Any] | None = None
    ) -> str:
        """Add a sampled tool result.

        Args:
            sampler: The sampler of the called tool.
            call: The call that the result belongs to.
            required_fields: Fields that the result must contain, for a later call to use.

        Returns:
            An assistant answer that quotes the result. It is not added.
        """
        content, answer = sampler.result_sampler.sample(
            call, self.context.value_rng, required_fields
        )
        self.add_tool_message(call, content)
        return answer

    def add_result_and_answer(
        self, sampler: ToolCallSampler, call: Call, required_fields: Mapping[str, Any] | None = None
    ) -> None:
        """Call `add_result` with the same arguments, then add the answer that it returns."""
        self.messages.append(Message("assistant", self.add_result(sampler, call, required_fields)))
