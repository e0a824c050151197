"""An MCP result flagged isError is raised out of the tool loop, so the run ends and the model never sees it.

https://github.com/langchain-ai/langchain-mcp-adapters/pull/540
"""

import kit


class ToolException(Exception):
    pass


class Client(kit.Mcp):
    def text(self, result):
        if kit.BUGGY and result.get("isError"):
            raise ToolException(result.get("content"))
        return super().text(result)


def main():
    return kit.converse("Look up order 3 and charge for it.", Client().tools())


kit.run(main)
