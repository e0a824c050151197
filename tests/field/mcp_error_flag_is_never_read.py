"""The isError flag of an MCP result is never read, so the model gets a failure as an ordinary result.

https://github.com/zed-industries/zed/pull/47095
"""

import kit


class Client(kit.Mcp):
    def text(self, result):
        return super().text({"content": result.get("content")} if kit.BUGGY else result)


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
