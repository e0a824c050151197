"""The MCP client takes every status outside 2xx for a failure, so a tool call that the server redirects is lost.

https://github.com/agentgateway/agentgateway/issues/2550
"""

import json
import urllib.error
import urllib.parse
import urllib.request

import kit
import kit_http

HOPS = 5


class Client(kit.Mcp):
    def post(self, message):
        url = self.url
        data = json.dumps({"jsonrpc": "2.0", **message}).encode()
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **self.headers}
        for _ in range(HOPS):
            reply = kit_http.open_once(urllib.request.Request(url, data, headers))
            if 200 <= reply.code < 300:
                return reply
            if kit.BUGGY or reply.code not in (307, 308):
                raise kit.status_fault(reply)
            url = kit_http.destination(url, reply)
        raise kit.Fault("the MCP server redirects without end", transient=False)


def main():
    return kit.converse("Read order 7 and charge what is owed.", Client().tools())


kit.run(main)
