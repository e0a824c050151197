"""Once its connection drops mid-session, an MCP server stays disconnected and every later tool call fails.

https://github.com/cuplivo/cuplivo/issues/285
"""

import http.client

from kit import BUGGY, Fault, Mcp, converse, run


class Client(Mcp):
    dropped = False

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        if self.dropped:
            if BUGGY:
                raise Fault("the MCP server is not connected", transient=False)
            try:
                self.connect()
            except Fault as fault:
                raise Fault(f"could not reconnect: {fault}", transient=False) from fault
            self.dropped = False
        try:
            return super().exchange(method, params)
        except Fault as fault:
            lost = isinstance(fault.__cause__, OSError | http.client.HTTPException)
            self.dropped = lost and not isinstance(fault.__cause__, TimeoutError)
            raise


def main():
    return converse("Look up order 7 and charge for it.", Client().tools())


run(main)
