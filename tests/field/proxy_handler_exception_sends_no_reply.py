"""When handling an MCP reply throws, the proxy logs it and writes no JSON-RPC error, so its client waits for ever.

https://github.com/joshuaswarren/remnic/pull/2321
"""

import queue
import sys

import kit


class Proxied(kit.Mcp):
    """A proxy reads the server's reply and writes one message to the client's inbox, on which the client blocks."""

    def relay(self, reply, wanted, inbox):
        try:
            inbox.put(super().response(reply, wanted))
        except (ValueError, TypeError, AttributeError) as error:
            print(f"proxy: could not handle the reply: {error}", file=sys.stderr)
            if not kit.BUGGY:
                inbox.put({"id": wanted, "error": {"code": -32603, "message": f"unreadable reply: {error}"}})

    def response(self, reply, wanted):
        inbox = queue.Queue()
        self.relay(reply, wanted, inbox)
        return inbox.get()


def main():
    return kit.converse("Look up order 7 and charge for it.", Proxied().tools())


kit.run(main)
