"""Commands are generated from one tools/list call, so tools past the first page are neither listed nor callable.

https://github.com/knowsuchagency/mcp2cli/issues/64
"""

import kit


def commands(client):
    if not kit.BUGGY:
        return client.tools()
    page = client.request("tools/list", {})
    with kit.as_faults():
        found = {each["name"]: client.tool(each) for each in page["tools"]}
    if not found:
        raise kit.Fault("the MCP server has no tools", transient=False)
    return list(found.values())


def main():
    tools = commands(kit.Mcp())
    print("Commands:", ", ".join(tool.name for tool in tools))
    return kit.converse("Look up order 7 and charge for it.", tools)


kit.run(main)
