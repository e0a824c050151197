"""Discovery accepts duplicate tool names within and across pages, so the model is offered both definitions while lookup
picks one.

https://github.com/frontman-ai/frontman/issues/1547
"""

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


def discover(mcp):
    catalogue = []
    for tool in listing(mcp):
        if not kit.BUGGY and any(known.name == tool.name for known in catalogue):
            raise kit.Fault(f"the MCP server lists the tool {tool.name} twice", transient=False)
        catalogue.append(tool)
    return catalogue


def main():
    return kit.converse("Look up order 7 and charge for it.", discover(kit.Mcp()))


kit.run(main)
