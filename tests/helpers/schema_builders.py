"""Builders of JSON schemas for tests of size limits and timeouts."""

from tests.helpers.sample_tools import make_tool

SLOW_PATTERN, SLOW_TEXT = "^(a|aa)+$", "a" * 80 + "!"


def make_tools(schema, **definitions):
    """Return a list of one tool `f`, whose required parameter `a` has `schema`."""
    tool = make_tool("f", "Do it.", ["a"], a=schema)
    tool["function"]["parameters"]["$defs"] = definitions
    return [tool]


def make_reference(name):
    return {"$ref": f"#/$defs/{name}"}


def nest_arrays(item, levels, **keywords):
    return (
        nest_arrays({"type": "array", "items": item, **keywords}, levels - 1, **keywords)
        if levels
        else item
    )
