"""Model outputs with their expected parse: one example for each rule of the parser."""

from tests.helpers.sample_tools import EDGE_CASE_TOOLS
from tooltune import Call, load_tools

TOOLS = load_tools(EDGE_CASE_TOOLS)
PING = Call("ping", {})
PING_JSON = '{"name": "ping", "parameters": {}}'
PING_HERMES = '<tool_call>{"name": "ping"}</tool_call>'


def make_reading_call(**arguments):
    return Call("log_reading", arguments)


def make_trip_call(origin):
    return Call("rail.find-trip", {"from": origin})


def format_reading_json(arguments):
    return f'{{"name": "log_reading", "parameters": {arguments}}}'


# Format, model output, expected content, expected calls.
VALID_OUTPUTS = [
    ("pythonic", "[ping(), ping(),]", None, [PING, PING]),
    (
        "pythonic",
        "[log_reading(value=-1.5e1, note=None)]",
        None,
        [make_reading_call(value=-15.0, note=None)],
    ),
    (
        "pythonic",
        "[log_reading(value=1, tags=('a',))]",
        None,
        [make_reading_call(value=1, tags=["a"])],
    ),
    ("pythonic", r"[rail.find-trip(from='a\'b)], \x41\d')]", None, [make_trip_call("a'b)], A\\d")]),
    (
        "pythonic",
        '[rail.find-trip(from="""two\n"lines" """)]',
        None,
        [make_trip_call('two\n"lines" ')],
    ),
    ("pythonic", "Wait.\n```tool_code\nping()\nping()\n```\nDone.", "Wait.\nDone.", [PING, PING]),
    ("pythonic", "```python\nping()\n```", "```python\nping()\n```", []),
    ("pythonic", "```\nx = 1\n```\n[ping()]", "```\nx = 1\n```", [PING]),
    ("pythonic", "[1] See [the map](map.png)", "[1] See [the map](map.png)", []),
    ("pythonic", " <think>[ping()]</think>No.<|im_end|>\n", "No.", []),
    ("hermes", f"A  b {PING_HERMES} c\n\n{PING_HERMES}<|eot_id|>", "A  b\nc", [PING, PING]),
    ("hermes", f"```xml\n{PING_HERMES}\n{PING_HERMES}\n```", None, [PING, PING]),
    ("hermes", "<tool_call>```json\n{'name': 'ping',}\n```</tool_call>", None, [PING]),
    (
        "hermes",
        '<tool_call>{"name": "rail.find-trip", "arguments": {"from": "</tool_call>"}}</tool_call>',
        None,
        [make_trip_call("</tool_call>")],
    ),
    ("hermes", f"<think>{PING_HERMES}</think>1 < 2 <|im", "1 < 2 <|im", []),
    ("llama3", f"<|python_tag|>{PING_JSON}; {PING_JSON}\n{PING_JSON};", None, [PING] * 3),
    ("llama3", f'{PING_JSON}\n{{"name": "Ada"}}', '{"name": "Ada"}', [PING]),
    ("llama3", f"{{ so\n{PING_JSON}", "{ so", [PING]),
    (
        "llama3",
        format_reading_json('{"value": 1, "note": "a; {b}"}'),
        None,
        [make_reading_call(value=1, note="a; {b}")],
    ),
    ("llama3", format_reading_json('"{\\"value\\": 2}"'), None, [make_reading_call(value=2)]),
    ("json", f"[{PING_JSON}, {PING_JSON}]", None, [PING, PING]),
    ("json", '{"id": 1, "arguments": {}, "name": "ping"}', None, [PING]),
    ("json", f'{{"log": [\n{PING_JSON}\n]}}', f'{{"log": [\n{PING_JSON}\n]}}', []),
    ("json", '[{"name": "Ada"}, 2]', '[{"name": "Ada"}, 2]', []),
    (
        "json",
        format_reading_json('{"value": "2.5", "count": 3.0}'),
        None,
        [make_reading_call(value=2.5, count=3)],
    ),
    (
        "json",
        format_reading_json('{"value": 1, "tags": "[\\"7\\"]"}'),
        None,
        [make_reading_call(value=1, tags=["7"])],
    ),
    (
        "json",
        format_reading_json('{"value": 1, "note": "null"}'),
        None,
        [make_reading_call(value=1, note="null")],
    ),
    (
        "json",
        format_reading_json(r'{"value": 1, "note": "\ud83d\ude86"}'),
        None,
        [make_reading_call(value=1, note="🚆")],
    ),
]
# Format, model output, expected error kind.
INVALID_OUTPUTS = [
    ("pythonic", "[ping(), ", "truncated"),
    ("pythonic", "[log_read", "truncated"),
    ("pythonic", "[log_reading(value=-", "truncated"),
    ("pythonic", "[log_reading(note='ab<|im_end|>", "truncated"),
    ("pythonic", "[log_reading(3)]", "malformed"),
    ("pythonic", "[log_reading(value=1+1)]", "malformed"),
    ("pythonic", "[log_reading(value=exit())]", "malformed"),
    ("pythonic", "[log_reading(value=1, value=2)]", "malformed"),
    ("pythonic", "[log_reading(value=1e999)]", "invalid_arguments"),
    ("pythonic", "[log_reading(value=" + "[" * 5000, "malformed"),
    ("pythonic", "[ping(), pong()]", "unknown_tool"),
    ("hermes", "<tool_call>", "truncated"),
    ("hermes", "<tool_call>ping()</tool_call>", "malformed"),
    ("hermes", '<tool_call>{"arguments": {}}</tool_call>', "malformed"),
    ("llama3", '{"name": "ping", "para', "truncated"),
    ("llama3", f'{PING_JSON}; {{"na', "truncated"),
    ("llama3", "<|python_tag|>print(1)", "malformed"),
    ("json", f"[{PING_JSON}", "truncated"),
    ("json", f"[{PING_JSON}, 5]", "malformed"),
    ("json", format_reading_json("[1]"), "malformed"),
    ("json", format_reading_json(r'{"value": 1, "note": "\ud83d"}'), "malformed"),
    ("json", format_reading_json("{}"), "invalid_arguments"),
    ("json", format_reading_json('{"value": "NaN"}'), "invalid_arguments"),
    ("json", format_reading_json('{"value": 1, "count": "1.5"}'), "invalid_arguments"),
    ("json", format_reading_json('{"value": true}'), "invalid_arguments"),
]
