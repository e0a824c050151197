"""MCP tool calls have no timeout, so a tool that never answers freezes the session without an error.

https://github.com/HKUDS/nanobot/pull/950
"""

import http.client
import json
import math
import unittest.mock

import kit


class UnboundedClient(kit.Mcp):
    calling = False

    def post(self, message: dict) -> http.client.HTTPResponse:
        self.calling = message["method"] == "tools/call"
        if not self.calling:
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, timeout=None)

    def response(self, reply: http.client.HTTPResponse, wanted: int) -> dict:
        if not self.calling:
            return super().response(reply, wanted)
        streamed = "text/event-stream" in reply.headers.get("Content-Type", "")
        with unittest.mock.patch.multiple(kit, TIMEOUT=math.inf, LONGEST_REPLY=math.inf):
            for data in kit.events(reply, math.inf) if streamed else [kit.read_text(reply)]:
                message = json.loads(data)
                if message.get("id") == wanted and "method" not in message:
                    return message
        raise kit.Fault("the MCP server did not answer the request")


def main() -> str:
    client = UnboundedClient() if kit.BUGGY else kit.Mcp()
    return kit.converse("What is the state of order 7?", client.tools())


kit.run(main)
