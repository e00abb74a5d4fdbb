"""A tool, its phrasebooks and example conversations, for tests of `data_gen.examples`."""

from tests.helpers.sample_tools import STRING, make_tool
from tooltune import load_tools
from tooltune.data_gen.examples import add_examples
from tooltune.data_gen.generate import build_phrasebook
from tooltune.formats.messages import Message
from tooltune.tools.tool import Call

FERRY_TOOLS = load_tools(
    make_tool(
        "book_ferry",
        "Book a ferry.",
        ["city"],
        city=STRING,
        seats={"type": "integer", "minimum": 1, "maximum": 30},
        deck={"enum": ["upper", "lower"]},
        pets={"type": "array", "items": STRING},
        country=STRING,
    )
)
ENGLISH_PHRASEBOOK = build_phrasebook(FERRY_TOOLS, "en", None)
KOREAN_PHRASEBOOK = build_phrasebook(FERRY_TOOLS, "ko", None)


def make_example(text, *later_messages, **arguments):
    call = Call("book_ferry", arguments, "call_0")
    return (Message("user", text), Message("assistant", calls=(call,)), *later_messages)


def extract_entry(*examples, phrasebook=ENGLISH_PHRASEBOOK):
    return add_examples(phrasebook, FERRY_TOOLS, examples)[0].tools["book_ferry"]


def extract_templates(*examples, phrasebook=ENGLISH_PHRASEBOOK):
    return extract_entry(*examples, phrasebook=phrasebook).lists.get("requests_from_examples", ())
