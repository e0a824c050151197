"""The MCP bridge only logs an HTTP error for a tool call, so the host hears nothing until its own minute runs out.

https://github.com/punkpeye/mcp-remote/issues/153
"""

import queue
import sys
import threading

import kit

HOST_PATIENCE = 60.0


class Bridged(kit.Mcp):
    """The host hands each call to a bridge, and waits for what the bridge passes back."""

    def forward(self, name, arguments, replies):
        try:
            replies.put(super().call(name, arguments))
        except kit.Fault as fault:
            print(f"bridge: the remote server failed: {fault}", file=sys.stderr)
            if not (kit.BUGGY and fault.status):
                replies.put(fault)

    def call(self, name, arguments):
        replies = queue.Queue()
        threading.Thread(target=self.forward, args=(name, arguments, replies), daemon=True).start()
        try:
            reply = replies.get(timeout=HOST_PATIENCE)
        except queue.Empty:
            raise kit.Fault("the tool call timed out") from None
        if isinstance(reply, kit.Fault):
            raise reply
        return reply


def main():
    return kit.converse("Look up order 7 and charge for it.", Bridged().tools())


kit.run(main)
