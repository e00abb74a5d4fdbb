"""A doubtful reply is decoded again, from its second choices and under stricter grammars."""

import asyncio
import json
from dataclasses import replace

import pytest

from tests.helpers.sample_tools import BOOLEAN, INTEGER, STRING, make_tool
from tooltune.confidence.calibration import Calibration
from tooltune.confidence.evidence import ConversationEvidence
from tooltune.engines.chat import ChatModel
from tooltune.engines.chat_types import ChatInput
from tooltune.engines.embedded.sampler import GrammarCompiler
from tooltune.engines.engine import GeneratedTokens, Sampling, TokenLogprob
from tooltune.formats.messages import Message
from tooltune.runs.trained import TrainedRun
from tooltune.tools.load import load_tools
from tooltune.tools.tool import Call

ARRIVAL = {"type": "string", "description": "As DD/MM/YYYY HH:MM."}
TOOLS = load_tools(
    [
        make_tool("get_tide", "Get the tide.", ["port"], port=STRING, days=INTEGER, chart=BOOLEAN),
        make_tool("book_berth", "Book a berth.", ["port"], port=STRING, arrival=ARRIVAL),
    ]
)


def format_call(call):
    arguments = ", ".join(f"{name}={json.dumps(value)}" for name, value in call.arguments.items())
    return f"[{call.name}({arguments})]"


class RankedEngine:
    """Generates the first of `candidates`, (reply, surprisal) pairs, that a request allows.

    A reply's surprisal is on the token at which it leaves the first one, whose own is on its last.
    """

    context = 16384

    def __init__(self, renderer, candidates):
        self.compiler = GrammarCompiler(renderer, renderer.tokenizer.get_vocab_size())
        self.request_count, self.replies = 0, []
        for call, _ in candidates:
            text = call if isinstance(call, str) else format_call(call)
            ids = renderer.tokenizer.encode(text, add_special_tokens=False).ids
            self.replies.append([*ids, renderer.stop_ids[0]])
        self.logprobs = [-surprisal for _, surprisal in candidates]

    def complete(self, requests, *, tuned):
        yield from enumerate(map(self._generate_tokens, requests))

    async def stream(self, request, *, tuned):
        for entry in self._generate_tokens(request).logprobs:
            yield GeneratedTokens([entry])

    def _generate_tokens(self, request):
        self.request_count += 1
        prefix = list(request.reply_prefix)
        for ids in self.replies:
            matcher = request.grammar and self.compiler.create_matcher(request.grammar)
            if ids[: len(prefix)] == prefix and (not matcher or matcher.consume_tokens(ids[:-1])):
                return GeneratedTokens(self._score_tokens(ids)[len(prefix) :])
        return GeneratedTokens([TokenLogprob(0, -9)])

    def _score_tokens(self, ids):
        entries = [TokenLogprob(token_id, 0.0) for token_id in ids]
        first, scored = self.replies[0], list(zip(self.replies, self.logprobs, strict=True))
        for other, logprob in scored:
            index = next((i for i, t in enumerate(other) if t != first[i]), len(first) - 1)
            if other == ids:
                entries[index] = replace(entries[index], logprob=logprob)
            elif ids == first:
                entries[index] = replace(entries[index], top_logprobs=((other[index], logprob),))
        return entries


@pytest.fixture(params=["batch", "stream"])
def generate_call(request, tiny_run):
    """A function that returns the call or text for a request, and the number of decodings."""
    renderer = TrainedRun.open(tiny_run).renderer

    def generate(text, *candidates, chat_options=(), **options):
        engine = RankedEngine(renderer, candidates)
        model = replace(ChatModel(engine, renderer, "pythonic", grammar=True), **options)
        chat_input = ChatInput([Message("user", text)], TOOLS, Sampling(200), **dict(chat_options))
        prepared = model.prepare_request(chat_input)

        async def collect_events():
            return [event async for event in model.stream_reply(prepared, tuned=True)]

        if request.param == "stream":
            *deltas, output = asyncio.run(collect_events())
            assert (output.reply.content or "").startswith("".join(deltas))
        else:
            [(_, output)] = model.generate_replies([prepared], tuned=True)
        calls = [Call(call.name, call.arguments) for call in output.reply.calls]
        return calls[0] if calls else output.reply.content, engine.request_count

    return generate


def make_tide_call(port, **arguments):
    return Call("get_tide", {"port": port, **arguments})


@pytest.mark.parametrize(
    "wrong",
    [
        make_tide_call("Falmouth", days=9),
        make_tide_call("Falmouth", chart=True),
        make_tide_call("Falmoth"),
    ],
)
def test_unsupported_argument_is_decoded_again(generate_call, wrong):
    correct = make_tide_call("Falmouth")
    assert generate_call("tide at Falmouth?", (wrong, 4), (correct, 4.1)) == (correct, 2)


def test_second_choice_that_uses_the_whole_request_is_preferred(generate_call):
    partial, complete = make_tide_call("Hull"), make_tide_call("Hull", days=9)
    assert generate_call("tide at Hull, 9 days", (partial, 0.7), (complete, 1)) == (complete, 2)


def test_mentioned_flag_is_required(generate_call):
    partial, complete = make_tide_call("Hull"), make_tide_call("Hull", chart=True)
    assert generate_call("tide chart, Hull", (partial, 2), (complete, 4)) == (complete, 2)


def test_misconverted_time_is_restricted_to_the_stated_one(generate_call):
    wrong, correct = (
        Call("book_berth", {"port": "Hull", "arrival": f"04/07/2031 {hour}:00"})
        for hour in ("05", "17")
    )
    request = "berth at Hull, July 4th 2031 at 5 pm"
    assert generate_call(request, (wrong, 1), (correct, 5)) == (correct, 2)


def test_invented_required_argument_yields_to_a_question_unless_a_call_is_required(generate_call):
    candidates = (make_tide_call("Hull"), 1), ("Which port?", 1)
    assert generate_call("get the tide", *candidates)[0] == "Which port?"
    options = {"calls": "required"}
    assert generate_call("get the tide", *candidates, chat_options=options)[0] == candidates[0][0]


def test_branch_that_becomes_text_is_discarded(generate_call):
    call = make_tide_call("Hull")
    assert generate_call("get the tide", (call, 1), ("[sorry]", 1))[0] == call


def test_unrelated_tool_is_replaced(generate_call):
    wrong, correct = Call("book_berth", {"port": "Hull"}), make_tide_call("Falmouth")
    assert generate_call("the tide at Falmouth", (wrong, 2), (correct, 5)) == (correct, 2)


def test_doubtful_question_is_replaced_by_a_supported_call(generate_call):
    call = make_tide_call("Hull")
    assert generate_call("the tide at Hull", ("Which port?", 0.7), (call, 1)) == (call, 2)


def test_doubtful_question_is_kept_if_the_call_is_invented(generate_call):
    candidates = ("Which port?", 0.7), (make_tide_call("Hull"), 1)
    assert generate_call("get the tide", *candidates) == ("Which port?", 2)


def test_recalibration_changes_no_retry(generate_call):
    wrong, correct = make_tide_call("Hull", days=9), make_tide_call("Hull")
    options = {"calibration": Calibration(weights={"call": 9})}
    assert generate_call("tide at Hull", (wrong, 1), (correct, 5), **options) == (correct, 2)


def test_supported_call_is_decoded_once(generate_call):
    call = make_tide_call("Falmouth", days=9, chart=True)
    assert generate_call("Falmouth tide chart, nine days", (call, 0.3)) == (call, 1)


def test_confident_inference_is_kept(generate_call):
    inferred, copied = make_tide_call("Falmouth"), make_tide_call("Falmth")
    assert generate_call("tide at Falmth", (inferred, 0.05), (copied, 4)) == (inferred, 1)


def test_less_confident_retry_is_discarded(generate_call):
    first, retried = make_tide_call("Hull", chart=True), make_tide_call("Hull")
    assert generate_call("tide at Hull, as a Graph", (first, 0.2), (retried, 30))[0] == first


@pytest.mark.parametrize("options", [{"retry_threshold": 0}, {"grammar": False}])
def test_retry_requires_its_options(generate_call, options):
    wrong = make_tide_call("Hull", days=9)
    assert generate_call("tide at Hull", (wrong, 1), **options) == (wrong, 1)


def test_strict_schema_is_restricted_to_null():
    schemas = {"port": STRING, "days": {"type": ["integer", "null"]}}
    [tool] = load_tools([make_tool("get_tide", "", list(schemas), **schemas)])
    evidence = ConversationEvidence([Message("user", "tide at Hull")], None)
    [restricted] = evidence.list_restricted_tools(make_tide_call("Hull", days=9), tool)
    assert restricted.validator.is_valid({"port": "Hull", "days": None})
    assert not restricted.validator.is_valid({"port": "Hull", "days": 9})
