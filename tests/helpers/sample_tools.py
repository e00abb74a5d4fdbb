"""Sample tools and schemas shared by the tests."""


def make_tool(name, description="", required=(), **properties):
    """Return an OpenAI tool whose parameter schemas are the keyword arguments `properties`."""
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    metadata = {"description": description} if description else {}
    return {"type": "function", "function": {"name": name, **metadata, "parameters": parameters}}


STRING, INTEGER, BOOLEAN = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}

GARDEN_TOOLS = [
    make_tool(
        "water_plants",
        "Water the plants in a bed.",
        ["bed"],
        bed={"type": "string", "enum": ["herbs", "roses", "vegetables"]},
        minutes={"type": "integer", "minimum": 1, "maximum": 60},
    ),
    make_tool("get_frost_warning", "Get the frost warning for a city.", ["city"], city=STRING),
]

_PART = {
    "type": "object",
    "properties": {"sku": STRING, "spares": {"type": "array", "items": {"$ref": "#/$defs/Part"}}},
    "required": ["sku"],
}
# No parameters; a dotted name, a keyword and Korean text; a nullable union; a recursive schema.
EDGE_CASE_TOOLS = [
    make_tool("ping"),
    make_tool(
        "rail.find-trip", "기차를 찾습니다 🚆", ["from"], **{"from": STRING, "direct": BOOLEAN}
    ),
    make_tool(
        "log_reading",
        "Log a sensor reading.",
        ["value"],
        value={"type": "number"},
        count=INTEGER,
        note={"anyOf": [STRING, {"type": "null"}]},
        tags={"type": "array", "items": STRING},
    ),
    make_tool("order_part", "Order a part.", ["part"], part={"$ref": "#/$defs/Part"}),
]
EDGE_CASE_TOOLS[-1]["function"]["parameters"]["$defs"] = {"Part": _PART}
