"""One MCP tool whose schema has null properties makes the client refuse the server's whole list of tools.

https://github.com/MrNeRF/LichtFeld-Studio/issues/1430
"""

import sys

import kit


class InvalidListing(Exception):
    """The list of tools failed validation."""


class Client(kit.Mcp):
    def tool(self, listed: dict) -> kit.Tool:
        schema = listed["inputSchema"]
        if schema.get("properties", {}) is None:
            if kit.BUGGY:
                raise InvalidListing(f"{listed['name']}.inputSchema.properties: expected a record, received null")
            listed = {**listed, "inputSchema": {**schema, "properties": {}}}
        return super().tool(listed)


def main() -> str:
    client = Client()
    try:
        tools = client.tools()
    except InvalidListing as error:
        print(f"Connected, but fetching tools failed: {error}", file=sys.stderr)
        tools = []
    return kit.converse("What is the state of order 7?", tools)


kit.run(main)
