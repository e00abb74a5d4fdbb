"""Hard example mining: one teacher-forced pass, then greedy decoding of the turns it flags.

Teacher forcing checks all reference replies in one pass over the shared-prefix tree, which is much
cheaper than decoding them. A turn with calls is flagged if any reference token is not the argmax.
A text turn is flagged if the first argmax token could start a call. Only flagged turns are decoded,
with the grammar that serving uses, because other tokens can still spell matching calls: argument
order and letter case are not compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tooltune.eval.grading import Prediction
from tooltune.eval.summary import TUNED
from tooltune.eval.targets import MAX_CALL_TOKENS, LocalTarget
from tooltune.formats.messages import Message
from tooltune.pipeline.mining.examples import MiningExample
from tooltune.pipeline.mining.hard_examples import HardExample
from tooltune.runs.cases import Case
from tooltune.runs.rows import Row, tokenize_prompt_and_reply
from tooltune.runs.trained import TrainedRun
from tooltune.terminal import create_progress_bar
from tooltune.tools.tool import Call

# How many tokens a decoded reply may have beyond the longest flagged reference reply.
_TOKEN_MARGIN = 16


@dataclass(frozen=True)
class MiningResult:
    """The result of checking `reply_count` reference replies against an adapter."""

    reply_count: int
    hard_examples: list[HardExample]
    loss: float
    """The mean cross-entropy per token of the reference replies."""
    low_confidence: Sequence[MiningExample] = ()
    """The examples that have calls and no error, by descending loss of their worst call."""

    @property
    def exact_count(self) -> int:
        """The number of replies that are exact matches."""
        return self.reply_count - len(self.hard_examples)


class HardExampleMiner:
    """Finds the turns that an adapter fails, using the embedded engine.

    Args:
        run: The trained run.
        adapter: The directory of the adapter to load. By default, the run's own.
    """

    def __init__(self, run: TrainedRun, adapter: Path | None = None) -> None:
        self._renderer = run.renderer
        self._engine = run.embedded_engine(adapter)
        # An error that a retry would hide is still worth training on.
        self._chat_model = replace(run.create_chat_model(self._engine), retry_threshold=0)
        call = Message("assistant", calls=(Call(run.tools[0].name, {}),))
        probe = MiningExample(Row((Message("user", "?"), call), "single"), run.tools)
        _, call_tokens = self._tokenize_turn(probe)
        self._call_start_character = self._decode_first_character(call_tokens)

    def find_hard_examples(self, examples: Sequence[MiningExample]) -> MiningResult:
        """Check every reference reply in `examples`, and return the errors and the loss."""
        turns = [(example, turn) for example in examples for turn in example.split_turns()]
        if not turns:
            return MiningResult(0, [], 0.0)
        token_pairs = [self._tokenize_turn(turn) for _, turn in turns]
        reply_tokens = [reply for _, reply in token_pairs]
        flagged_indices, total_loss = [], 0.0
        call_losses: dict[MiningExample, float] = {}
        with create_progress_bar("Mining hard examples", len(turns), "replies") as bar:
            for index, score in self._engine.score_completions(token_pairs):
                bar.update()
                total_loss += score.loss
                example, turn = turns[index]
                if turn.reply.calls:
                    call_losses[example] = max(call_losses.get(example, 0), score.loss)
                if self._may_diverge(turn.reply, reply_tokens[index], score.greedy_tokens):
                    flagged_indices.append(index)
        flagged_indices.sort()
        # A runaway reply would delay the entire batch, and at this length it is an error anyway.
        max_length = max((len(reply_tokens[index]) for index in flagged_indices), default=0)
        cases = [turns[index][1].to_case() for index in flagged_indices]
        predictions = self.predict_cases(cases, max_length + _TOKEN_MARGIN)
        hard_examples = [
            HardExample(*turns[index], prediction.outputs[TUNED])
            for index, prediction in zip(flagged_indices, predictions, strict=True)
            if not prediction.is_exact_match(TUNED)
        ]
        for hard_example in hard_examples:
            call_losses.pop(hard_example.example, None)
        low_confidence = sorted(call_losses, key=call_losses.__getitem__, reverse=True)
        loss = total_loss / sum(map(len, reply_tokens))
        return MiningResult(len(turns), hard_examples, loss, low_confidence)

    def predict_cases(
        self, cases: Sequence[Case], max_tokens: int | None = None
    ) -> list[Prediction]:
        """Decode `cases` as serving does before any retry, with up to `max_tokens` each."""
        target = LocalTarget(
            self._chat_model, tuned=True, max_call_tokens=max_tokens or MAX_CALL_TOKENS
        )
        outputs = target.generate_outputs(cases, "Evaluating tuned")
        return [
            Prediction(case, {TUNED: output}) for case, output in zip(cases, outputs, strict=True)
        ]

    def _may_diverge(self, reply: Message, tokens: list[int], greedy_tokens: list[int]) -> bool:
        if reply.calls:
            return greedy_tokens != tokens
        # Any text matches a text reply. After leading whitespace, a call could still follow.
        return self._decode_first_character(greedy_tokens[:1]) in ("", self._call_start_character)

    def _decode_first_character(self, tokens: list[int]) -> str:
        return self._renderer.decode(tokens).lstrip()[:1]

    def _tokenize_turn(self, turn: MiningExample) -> tuple[list[int], list[int]]:
        return tokenize_prompt_and_reply(turn.row, turn.tools, self._renderer)
