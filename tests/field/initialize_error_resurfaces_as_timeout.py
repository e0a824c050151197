"""An error reply to initialize falls into a catch-all and is ignored, so the user later gets a timeout in place of the
server's reason.

https://github.com/modelcontextprotocol/rust-sdk/pull/569
"""

import queue

import kit

STARTUP_PATIENCE = 30.0


class Client(kit.Mcp):
    method = None

    def exchange(self, method, params):
        self.method = method
        return super().exchange(method, params)

    def response(self, reply, wanted):
        message = super().response(reply, wanted)
        if self.method != "initialize":
            return message
        responses = queue.Queue()
        if "result" in message or not kit.BUGGY:
            responses.put(message)
        try:
            return responses.get(timeout=STARTUP_PATIENCE)
        except queue.Empty:
            raise kit.Fault("timed out waiting for the initialize response", transient=False) from None


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
