"""The handshake logs a JSON-RPC error as an unexpected message and goes on waiting for a response that never comes.

https://github.com/modelcontextprotocol/rust-sdk/issues/563
"""

import queue
import sys

import kit


class Client(kit.Mcp):
    handshaking = False

    def exchange(self, method, params):
        self.handshaking = method == "initialize"
        return super().exchange(method, params)

    def response(self, reply, wanted):
        inbox = queue.Queue()
        inbox.put(super().response(reply, wanted))
        while True:
            message = inbox.get()
            if "result" in message or not (kit.BUGGY and self.handshaking):
                return message
            print(f"warning: received an unexpected message: {message}", file=sys.stderr)


def main():
    return kit.converse("Look up order 7.", Client().tools())


kit.run(main)
