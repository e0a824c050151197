"""Neither the MCP handshake nor a tool call has a deadline, so a wedged server blocks the agent loop for good.

https://github.com/v0lka/c0wrk/issues/53
"""

import kit

DEADLINE = None if kit.BUGGY else kit.TIMEOUT


class Server(kit.Mcp):
    def post(self, message):
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, DEADLINE)


def main():
    server = Server()
    return kit.converse("Check order 7, then take the payment.", server.tools())


kit.run(main)
