"""An MCP tool call has no client-side timeout, so a server that never answers hangs the run.

https://github.com/anthropics/claude-code/issues/69593
"""

import os

import kit


class Client(kit.Mcp):
    def post(self, message):
        if not kit.BUGGY or message["method"] != "tools/call":
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(os.environ["MCP_URL"] + "/mcp", {"jsonrpc": "2.0", **message}, headers, timeout=None)


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
