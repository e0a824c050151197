"""One MCP tool whose input schema is not of type object makes the client drop all the tools without a word.

https://github.com/anthropics/claude-code/issues/88049
"""

import sys

import kit


class Client(kit.Mcp):
    def tool(self, listed):
        return super().tool({"inputSchema": None, **listed})


def is_usable(tool):
    return isinstance(tool.schema, dict) and tool.schema.get("type") == "object"


def usable(tools):
    rejected = [tool.name for tool in tools if not is_usable(tool)]
    if kit.BUGGY:
        return [] if rejected else tools
    for name in rejected:
        print(f"warning: the tool {name} is left out, as its input schema is not of type object", file=sys.stderr)
    if len(rejected) == len(tools):
        raise kit.Fault("the MCP server has no usable tools", transient=False)
    return [tool for tool in tools if is_usable(tool)]


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", usable(Client().tools()))


kit.run(main)
