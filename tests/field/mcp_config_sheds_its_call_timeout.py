"""The MCP configuration silently drops its timeout field and calls have no guard, so a hung server stalls the turn.

https://github.com/agentscope-ai/QwenPaw/issues/6724
"""

import kit

SETTINGS = {"name": "shop", "timeout": kit.TIMEOUT}
KNOWN_FIELDS = ("name",) if kit.BUGGY else ("name", "timeout")


class Client(kit.Mcp):
    def __init__(self, settings):
        self.config = {key: value for key, value in settings.items() if key in KNOWN_FIELDS}
        super().__init__()

    def post(self, message):
        if message["method"] != "tools/call":
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, self.config.get("timeout"))


def main():
    return kit.converse("Look up order 7 and charge for it.", Client(SETTINGS).tools())


kit.run(main)
