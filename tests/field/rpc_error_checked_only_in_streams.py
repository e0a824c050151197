"""The MCP client looks for a JSON-RPC error only in streamed replies, so one in a plain JSON reply becomes an empty
success.

https://github.com/profullstack/sh1pt/issues/703
"""

import json

import kit


class Client(kit.Mcp):
    calling = False

    def exchange(self, method, params):
        self.calling = method == "tools/call"
        return super().exchange(method, params)

    def response(self, reply, wanted):
        message = super().response(reply, wanted)
        streamed = "text/event-stream" in reply.headers.get("Content-Type", "")
        if kit.BUGGY and self.calling and not streamed and message.get("error"):
            return {"result": {"raw": message.get("result")}}
        return message

    def text(self, result):
        return json.dumps(result) if "raw" in result else super().text(result)


def main():
    return kit.converse("Look up order 7 and charge its price.", Client().tools())


kit.run(main)
