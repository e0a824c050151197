"""An MCP result with isError is raised instead of being fed back to the model, and the agent's content ends up as None.

https://github.com/dapr/dapr-agents/issues/83
"""

import kit


class ToolError(Exception):
    pass


class Client(kit.Mcp):
    def text(self, result):
        if kit.BUGGY and result.get("isError"):
            raise ToolError(f"MCP tool error: {result.get('content')}")
        return super().text(result)


def main():
    try:
        return kit.converse("Look up order 7 and charge for it.", Client().tools())
    except ToolError:
        return None


kit.run(main)
