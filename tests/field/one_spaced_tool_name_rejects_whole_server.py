"""One tool name that breaks the naming pattern makes the client refuse all of the MCP server's tools.

https://github.com/NetApp/netapp-dataops-toolkit/issues/38
"""

import re
import sys

import kit

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def load(server):
    tools = []
    for index, tool in enumerate(server.tools()):
        if NAME.fullmatch(str(tool.name)):
            tools.append(tool)
        elif kit.BUGGY:
            raise kit.Fault(f"tools.{index}.name should match the pattern {NAME.pattern}", transient=False)
        else:
            print(f"warning: the tool {tool.name!r} has an invalid name and is left out", file=sys.stderr)
    if not tools:
        raise kit.Fault("the MCP server has no usable tools", transient=False)
    return tools


def main():
    return kit.converse("Look up order 7 and charge for it.", load(kit.Mcp()))


kit.run(main)
