"""Arguments are checked with a validator that refuses to compile draft-04 schemas, so a call to such an MCP tool
crashes instead of reaching the server.

https://github.com/ayunis-core/ayunis-core/pull/994
"""

import json
import sys

import kit

BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")


class InvalidSchema(Exception):
    pass


def compile_schema(schema, path="data"):
    """Raises unless the schema is valid in the one dialect that the validator knows."""
    if isinstance(schema, bool):
        return
    if not isinstance(schema, dict):
        raise InvalidSchema(f"schema is invalid: {path} must be object")
    for key in BOUNDS:
        if type(schema.get(key, 0)) not in (int, float):
            raise InvalidSchema(f"schema is invalid: {path}/{key} must be number")
    kinds = schema.get("type", [])
    if any(kind not in TYPES for kind in (kinds if isinstance(kinds, list) else [kinds])):
        raise InvalidSchema(f"schema is invalid: {path}/type must be a known type")
    for key, shape in (("required", list), ("properties", dict)):
        if not isinstance(schema.get(key, shape()), shape):
            raise InvalidSchema(f"schema is invalid: {path}/{key} has the wrong type")
    for name, child in schema.get("properties", {}).items():
        compile_schema(child, f"{path}/properties/{name}")


def unchecked(call, tool):
    """The tool with a schema that accepts whichever arguments the call has."""
    try:
        with kit.as_faults():
            properties = {key: {} for key in json.loads(call["function"]["arguments"])}
    except kit.Fault:
        properties = {}
    return kit.Tool(tool.name, tool.description, {"properties": properties}, tool.action)


def execute(call, tools):
    named = [tool for tool in tools if tool.name == call["function"]["name"]]
    try:
        for tool in named:
            compile_schema(tool.schema)
    except InvalidSchema as error:
        if kit.BUGGY:
            raise
        print(f"warning: validation is left to the MCP server: {error}", file=sys.stderr)
        named = [unchecked(call, tool) for tool in named]
    return kit.execute(call, named)


def main():
    return kit.converse("Look up order 7 and charge for it.", kit.Mcp().tools(), execute=execute)


kit.run(main)
