"""A result with isError set escapes from the cached MCP session as an exception instead of reaching the model as a
failed result.

https://github.com/langchain-ai/deepagents/pull/3829
"""

import kit


class ToolException(Exception):
    """The server ran the tool and reported a failure."""


class CachedSession(kit.Mcp):
    def text(self, result):
        if kit.BUGGY and result.get("isError"):
            raise ToolException(result.get("content"))
        return super().text(result)


def main():
    return kit.converse("Look up order 7 and charge for it.", CachedSession().tools())


kit.run(main)
