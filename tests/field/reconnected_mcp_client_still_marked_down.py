"""After a timeout the MCP client reconnects but still counts itself as down, so every later tool call fails.

https://github.com/agentscope-ai/QwenPaw/issues/4100
"""

import kit


class Client(kit.Mcp):
    usable = True
    must_reconnect = False

    def reconnect(self):
        try:
            self.connect()
        except kit.Fault as fault:
            raise kit.Fault(f"could not reconnect: {fault}", transient=False) from fault
        self.must_reconnect = False
        if not kit.BUGGY:
            self.usable = True

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        if self.must_reconnect:
            self.reconnect()
        if not self.usable:
            raise kit.Fault("the MCP client has no connection", transient=False)
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if str(fault).startswith(("the connection failed", "the stream stalled", "the reply stalled")):
                self.usable = False
                self.must_reconnect = True
            raise


def main():
    return kit.converse("Look up order 7 and charge its price.", Client().tools())


kit.run(main)
