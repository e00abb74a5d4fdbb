"""Tools and helper functions for tests of generated rows."""

from functools import cache

from tests.helpers.sample_tools import BOOLEAN, STRING, make_tool
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook, generate_dataset
from tooltune.runs.recipe import Recipe

STRICT_TOOLS = [
    make_tool(
        "bookCourier",
        "Books a courier (same day) between two addresses. Costs <extra> {fees}.",
        ["pickup_address", "dropoff_address", "parcel", "reference", "day"],
        pickup_address=STRING,
        dropoff_address=STRING,
        reference={"type": "string", "pattern": r"^[A-Z]{2}-\d{4}$"},
        day={"type": "string", "format": "date"},
        country={"type": "string", "minLength": 2, "maxLength": 2},
        tip={"type": "number", "exclusiveMinimum": 0, "maximum": 20, "multipleOf": 0.5},
        floor={"type": "integer", "minimum": -3, "maximum": -1},
        speed={"enum": ["eco (slow)", "a|b", 3]},
        fragile=BOOLEAN,
        corner={"type": "array", "prefixItems": [{"type": "number"}, {"type": "number"}]},
        notify={"type": "array", "items": {"type": "string", "format": "email"}, "minItems": 2},
        extras={"type": "object"},
        fees={"type": "object", "additionalProperties": {"type": "number"}},
        parcel={
            "type": "object",
            "properties": {"kilos": {"type": "integer", "minimum": 1000}, "color": STRING},
            "required": ["kilos"],
            "additionalProperties": False,
        },
    )
]


def generate_english_splits(tools, rows=400, phrasebook=None, **settings):
    tools, recipe = load_tools(tools), Recipe(rows=rows, **settings)
    return generate_dataset(tools, build_phrasebook(tools, "en", phrasebook), recipe).splits


def list_row_calls(rows):
    return [(row, call) for row in rows for message in row.messages for call in message.calls]


def get_user_text(row):
    return " ".join(message.content for message in row.messages if message.role == "user")


DATE = {"type": "string", "format": "date"}
KENNEL_TOOLS = [
    make_tool("find_kennel", "Find a kennel in a city.", ["city"], city=STRING, heated=BOOLEAN),
    make_tool(
        "book_kennel",
        "Book a kennel.",
        ["kennel_id", "dogs"],
        kennel_id=STRING,
        dogs={"type": "integer", "minimum": 1, "maximum": 9},
        start_date=DATE,
        end_date=DATE,
    ),
    make_tool("call_vet", "Find a vet.", ["town"], town=STRING),
]


def generate_english_dataset(tools=KENNEL_TOOLS, phrasebook_path=None, system=None, **settings):
    tools, recipe = load_tools(tools), Recipe(**{"rows": 300, "date_in_prompt": True} | settings)
    return generate_dataset(tools, build_phrasebook(tools, "en", phrasebook_path, system), recipe)


@cache
def get_kennel_dataset():
    return generate_english_dataset(rows=3000, mix={"not_offered": 0.02})


def get_rows_of_kind(kind):
    rows = [row for row in get_kennel_dataset().splits["train"] if row.kind == kind]
    assert len(rows) > 5
    return rows


def get_calls(row):
    return [call for message in row.messages for call in message.calls]


def join_contents(messages, *roles):
    return " ".join(m.content for m in messages if m.role in roles)


def generate_single_calls(tool, **settings):
    rows = generate_english_dataset(
        [tool], **{"rows": 120, "mix": {"single": 1}} | settings
    ).splits["train"]
    return [(get_calls(row)[0].arguments, row.messages[0].content.lower(), row) for row in rows]
