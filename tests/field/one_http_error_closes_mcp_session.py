"""An HTTP error status for one tool call makes the client close the whole MCP session unread, so every later tool call
fails too.

https://github.com/agentgateway/agentgateway/issues/2082
"""

import kit


class Remote(kit.Mcp):
    closed = False

    def exchange(self, method, params):
        if self.closed:
            raise kit.Fault("Not connected", transient=False)
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status and method == "tools/call":
                self.closed = True
                raise kit.Fault(f"Streamable HTTP error {fault.status}", transient=False) from fault
            raise


def main():
    return kit.converse("Look up order 7 and charge for it.", Remote().tools())


kit.run(main)
