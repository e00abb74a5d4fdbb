import pytest

import tooltune
from tooltune.data_gen.call_validator import CachingCallValidator
from tooltune.tools.validation import coerce_arguments, validate_arguments


@pytest.mark.parametrize(
    "values",
    [
        {"count": "3"},
        {"count": 3.0, "unit": "kg", "note": "x"},
        {"count": 0},
        {"count": 3, "unit": "lb"},
        {"count": 3, "note": 5},
        {"count": 3, "ratio": float("inf")},
        {"count": 3, "other": 1},
        {"unit": "kg"},
    ],
)
def test_cached_per_argument_validation_equals_validating_the_call(values):
    properties = {
        "count": {"type": "integer", "minimum": 1},
        "unit": {"$ref": "#/$defs/unit"},
        "note": {"type": "string"},
        "ratio": {"type": "number"},
    }
    parameters = {
        "type": "object",
        "properties": properties,
        "required": ["count"],
        "additionalProperties": False,
        "$defs": {"unit": {"enum": ["kg", "g"]}},
    }
    [tool] = tooltune.load_tools({"name": "weigh", "parameters": parameters})
    validate, coerced = CachingCallValidator(tool), coerce_arguments(tool, values)
    expected = repr((coerced, validate_arguments(tool, coerced)))
    # The second call is answered from the cache.
    assert repr(validate(values)) == repr(validate(values)) == expected
