import json
from dataclasses import replace

import pytest

from finops.metering.quotes import Shape
from tests.support.calls import metered_call, order

NAMES = [f"n{number}" for number in range(400)]
LONG = {"type": "integer", "description": "A count of things. " * 500}


def repeating(times):
    properties = {name: {"$ref": "#/$defs/a"} for name in NAMES[:times]}
    return {"type": "object", "properties": properties, "required": NAMES[:times], "$defs": {"a": LONG}}


ALL_OPTIONAL = {"type": "object", "properties": {name: {"type": "string"} for name in NAMES}}


@pytest.mark.parametrize("schema", [repeating(8), repeating(60), ALL_OPTIONAL])
def test_a_hold_covers_a_schema_as_it_is_sent(providers, schema):
    for alias in ("sonnet-5.5", "gpt-5.5", "gemini-3.1-pro", "grok-4.7"):
        plain = order(alias)
        request = replace(plain.request, schema=schema)
        metered_call(replace(plain, request=request))
        shape = Shape.of(request, typical_output=1, lowest_cap=1)
        assert len(json.dumps(providers.calls[-1].body)) <= shape.most_input < 11 * len(json.dumps(schema))
