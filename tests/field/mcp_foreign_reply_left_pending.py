"""The MCP transport only prints a message for a reply that is not JSON or SSE, and the caller never gets an error.

https://github.com/modelcontextprotocol/python-sdk/pull/1506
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
        if BUGGY:
            print(f"Unexpected content type: {kind}", file=sys.stderr, flush=True)
            threading.Event().wait()  # The request stays pending, and nothing is left to answer it.
        raise Fault(f"the MCP server sent an unexpected content type: {kind}")


def main():
    return converse("Look up order 7 and charge for it.", Client().tools())


run(main)
