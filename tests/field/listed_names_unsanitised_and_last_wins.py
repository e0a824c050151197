"""MCP tool names go to the model as listed and into a last-wins map, so an illegal name fails the whole request and a
reused name silently shadows a tool.

https://github.com/softwaremill/sttp-ai/pull/520
"""

import dataclasses
import re

import kit


def listing(mcp):
    """Every entry on every page of tools/list."""
    entries = []
    params = {}
    for _ in range(20):
        page = mcp.request("tools/list", params)
        with kit.as_faults():
            entries.extend(mcp.tool(each) for each in page["tools"])
        if not page.get("nextCursor"):
            break
        params = {"cursor": page["nextCursor"]}
    else:
        raise kit.Fault("the list of tools never ends", transient=False)
    if not entries:
        raise kit.Fault("the MCP server has no tools", transient=False)
    return entries


def exposed(tools):
    if kit.BUGGY:
        return list({tool.name: tool for tool in tools}.values())
    by_name = {}
    for tool in tools:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", str(tool.name))[:64]
        if not name:
            raise kit.Fault("the MCP server lists a tool with no name", transient=False)
        first = by_name.setdefault(name, tool)
        if first.offer() != tool.offer():
            raise kit.Fault(f"two different MCP tools would be named {name}", transient=False)
    return [dataclasses.replace(tool, name=name) for name, tool in by_name.items()]


def main():
    return kit.converse("Look up order 7 and charge for it.", exposed(listing(kit.Mcp())))


kit.run(main)
