"""A command-line MCP client prints only content blocks, so a structured-only result prints nothing and exits 0.

https://github.com/knowsuchagency/mcp2cli/issues/87
"""

import json

import kit


class Command(kit.Mcp):
    def text(self, result):
        if result.get("content") == [] and not result.get("isError"):
            if kit.BUGGY:
                return ""
            if result.get("structuredContent") is not None:
                return json.dumps(result["structuredContent"], ensure_ascii=False)
        return super().text(result)


def main():
    command = Command()
    if not any(tool.name == "get_order" for tool in command.tools()):
        raise kit.Fault("the MCP server has no tool named get_order", transient=False)
    return command.call("get_order", {"order": 7})


kit.run(main)
