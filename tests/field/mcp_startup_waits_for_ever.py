"""The MCP client has no deadline for connecting, so it is stuck if the server is unavailable at the start.

https://github.com/shaharia-lab/goai/issues/36
"""

import os

import kit


class Client(kit.Mcp):
    def post(self, message):
        if not kit.BUGGY or message["method"] != "initialize":
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream"}
        return kit.send(os.environ["MCP_URL"] + "/mcp", {"jsonrpc": "2.0", **message}, headers, timeout=None)


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
