"""A reply to initialize with an unexpected content type is printed but not raised, so start-up waits for ever.

https://github.com/modelcontextprotocol/python-sdk/issues/1382
"""

import sys
import threading

from kit import BUGGY, Fault, Mcp, converse, run


class Client(Mcp):
    def response(self, reply, wanted):
        kind = reply.headers.get("Content-Type", "").lower()
        if kind.startswith(("application/json", "text/event-stream")):
            return super().response(reply, wanted)
        reply.close()
        if BUGGY and "MCP-Protocol-Version" not in self.headers:
            print(f"Unexpected content type: {kind}", file=sys.stderr, flush=True)
            threading.Event().wait()  # The request stays pending, and nothing is left to answer it.
        raise Fault(f"the MCP server sent an unexpected content type: {kind}")


def main():
    try:
        client = Client()
    except Fault as fault:
        raise Fault(f"failed to initialize the MCP session: {fault}") from fault
    return converse("What is the state of order 7?", client.tools())


run(main)
