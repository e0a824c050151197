"""Five unanswered pings park the MCP client, and tool calls then hang for 300 s although the server would serve them.

https://github.com/ggg123124/vrchat-assistant/issues/37
"""

import sys
import threading

import kit

PINGS = 5
TOOL_TIMEOUT = 300.0


class KeptAlive(kit.Mcp):
    def __init__(self):
        super().__init__()
        self.ready = threading.Event()
        self.ready.set()

    def keep_alive(self):
        """Pings, and reconnects after each miss."""
        for attempt in range(PINGS):
            try:
                with kit.as_faults():
                    self.exchange("ping", {})
                return
            except kit.Fault as fault:
                print(f"the keepalive failed: {fault}", file=sys.stderr)
                kit.pause(fault, attempt)
                if not kit.BUGGY:
                    return
                self.connect()
        self.ready.clear()

    def call(self, name, arguments):
        if not self.ready.wait(TOOL_TIMEOUT):
            raise kit.Fault(f"the MCP call timed out after {TOOL_TIMEOUT} s")
        return super().call(name, arguments)


def main():
    client = KeptAlive()
    tools = client.tools()
    client.keep_alive()
    return kit.converse("Look up order 7 and charge for it.", tools)


kit.run(main)
