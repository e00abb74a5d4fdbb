"""Prompts, training rows and loss masks, for every model family and call format."""

import itertools
from datetime import date
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from tests.helpers.rendering import (
    TOOLS,
    all_families_and_formats,
    few_examples,
    replies,
    strings,
)
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, STRING, make_tool
from tests.helpers.tiny_models import FAMILIES
from tooltune import Call, load_tools, parse
from tooltune.formats.messages import Message, parse_openai_messages

TRIP_CALL = Call("rail.find-trip", {"from": "부산 🚆", "direct": True}, "a")
READING_CALL = Call("log_reading", {"value": -2.5, "note": None, "tags": ["x"]}, "b")
CONVERSATION = (
    Message("system", "Be brief."),
    Message("user", "기차 찾아줘"),
    Message("assistant", None, (TRIP_CALL, READING_CALL)),
    Message("tool", "first result", call_id="a"),
    Message("tool", "second result", call_id="b"),
    Message("assistant", "At nine."),
    Message("user", "Thanks"),
    Message("assistant", "You're welcome."),
)


def render_with_transformers(directory, template, messages, tools, **options):
    return AutoTokenizer.from_pretrained(directory).apply_chat_template(
        [message.to_openai(serialize_arguments=False) for message in messages],
        tools=[tool.to_openai() for tool in tools] or None,
        chat_template=template,
        **options,
    )


@all_families_and_formats
@few_examples
@given(turns=st.lists(st.tuples(strings, replies), min_size=1, max_size=3), system=st.booleans())
def test_prompt_is_prefix_of_training_row(family, format, get_renderer, turns, system):
    renderer, today = get_renderer(family, format, date_in_prompt=True), date(2031, 3, 4)
    messages = [Message("system", "Be kind.")] * system
    for text, reply in turns:
        messages += [Message("tool" if messages and messages[-1].calls else "user", text), reply]
    row = renderer.render_training_row(messages, TOOLS, today)

    starts = [i for i in range(1, len(row.ids)) if row.loss_mask[i] and not row.loss_mask[i - 1]]
    prompts = [
        renderer.prompt(messages[:i], TOOLS, today)
        for i, message in enumerate(messages)
        if message.role == "assistant"
    ]
    assert prompts == [row.ids[:start] for start in starts]


@all_families_and_formats
def test_loss_mask_covers_assistant_turns_only(family, format, get_renderer):
    renderer = get_renderer(family, format)
    row = renderer.render_training_row(CONVERSATION, TOOLS)
    text = renderer.decode(row.ids)
    for expected in [
        *(tool.name for tool in TOOLS),
        *(message.content for message in CONVERSATION if message.content),
    ]:
        assert expected in text
    # Nested properties, enum values and non-ASCII text are rendered verbatim.
    for expected in ("spares", "sku", "vegetables", "기차를 찾습니다 🚆", "부산 🚆"):
        assert expected in text

    end = renderer.decode(renderer.stop_ids[:1])
    call_text, *rest = renderer.decode(list(itertools.compress(row.ids, row.loss_mask))).split(end)
    assert parse(call_text, format=format, tools=TOOLS).calls == (TRIP_CALL, READING_CALL)
    assert rest == ["At nine.", "You're welcome.", ""]


@pytest.mark.parametrize("listing", ["names", "signatures", "described", "json"])
def test_every_tool_listing_includes_nested_schemas(listing, get_renderer):
    size = {"anyOf": [{"enum": ["petite", "grand"]}, {"type": "null"}]}
    boxes = {"type": "array", "items": {"type": "object", "properties": {"size": size}}}
    renderer = get_renderer("smollm2", "pythonic", tool_listing=listing)
    tools = load_tools([make_tool("pack", boxes=boxes), EDGE_CASE_TOOLS[-1]])
    text = renderer.decode(renderer.prompt([Message("user", "Go")], tools))
    assert all(
        expected in text for expected in ("size", "petite", "grand", "null", "sku", "spares")
    )
    assert text.count("Part") >= 3


@all_families_and_formats
def test_token_ids_and_loss_mask_equal_transformers(family, format, get_renderer, tiny_model):
    renderer = get_renderer(family, format)
    row = renderer.render_training_row(CONVERSATION, TOOLS)
    reference = render_with_transformers(
        tiny_model(family),
        renderer.template,
        CONVERSATION,
        TOOLS,
        return_assistant_tokens_mask=True,
    )
    assert reference["input_ids"][: len(row.ids)] == row.ids
    assert reference["assistant_masks"][: len(row.ids)] == row.loss_mask
    if bos := FAMILIES[family]["names"].get("bos_token"):
        assert [i for i, token in enumerate(row.ids) if token == renderer.added_tokens[bos]] == [0]


@pytest.mark.parametrize("tools", [TOOLS, []], ids=["tools", "none"])
@pytest.mark.parametrize("start", [0, 1], ids=["system", "no system"])
@pytest.mark.parametrize(
    ("family", "format", "reference_name"),
    [("qwen2.5", "hermes", "qwen2_5"), ("llama3.1", "llama3", "llama3_1")],
)
def test_native_format_equals_original_chat_template(
    family, format, reference_name, start, tools, get_renderer, tiny_model
):
    messages = list(CONVERSATION[start:-1])
    if family == "llama3.1":
        # Its original template does not support parallel calls.
        messages[2 - start : 5 - start] = [
            Message("assistant", None, (TRIP_CALL,)),
            CONVERSATION[3],
        ]
    renderer = get_renderer(family, format, date_in_prompt=True)
    rendered = renderer.decode(renderer.prompt(messages, tools, date(2031, 3, 4)))

    messages[1 - start] = Message(
        "user", f"Today is Tuesday, 2031-03-04.\n{CONVERSATION[1].content}"
    )
    reference = (files("trl") / "chat_templates" / f"{reference_name}.jinja").read_text(
        encoding="utf-8"
    )
    assert rendered == render_with_transformers(
        tiny_model(family), reference, messages, tools, tokenize=False, add_generation_prompt=True
    )


@all_families_and_formats
def test_special_token_in_input_is_tokenized_as_text(family, format, get_renderer):
    renderer, special_tokens = get_renderer(family, format), FAMILIES[family]["special"]

    def get_special_ids(text):
        tools = load_tools(
            [make_tool("note", text, body={"enum": [text], "properties": {text: STRING}})]
        )
        call = Message("assistant", text, (Call("note", {"body": {text: text}}),))
        row = renderer.render_training_row(
            [Message("system", text), Message("user", text), call, Message("tool", text), call],
            tools,
        )
        assert renderer.decode(row.ids).count(text) >= 9
        return [
            token
            for token in row.ids
            if token in {renderer.added_tokens[name] for name in special_tokens}
        ]

    assert get_special_ids("".join(special_tokens)) == get_special_ids("harmless")


@all_families_and_formats
def test_tool_results_are_sorted_by_call_id_and_string_arguments_are_decoded(
    family, format, get_renderer
):
    renderer = get_renderer(family, format)
    openai_messages = [message.to_openai() for message in CONVERSATION]
    assert isinstance(openai_messages[2]["tool_calls"][0]["function"]["arguments"], str)
    openai_messages[3], openai_messages[4] = openai_messages[4], openai_messages[3]
    openai_messages[5]["tool_calls"] = []
    assert renderer.render_training_row(
        parse_openai_messages(openai_messages), TOOLS
    ) == renderer.render_training_row(CONVERSATION, TOOLS)
