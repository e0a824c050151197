"""The MCP client does not accept the prompt handshake reply of a stateless server and waits until its connect deadline
passes.

https://github.com/esengine/DeepSeek-Reasonix/issues/9600
"""

import time

import kit

CONNECT_DEADLINE = 5.0


class Client(kit.Mcp):
    def exchange(self, method, params):
        result = super().exchange(method, params)
        if method == "initialize" and "protocolVersion" in result and kit.BUGGY:
            self.await_session()
        return result

    def await_session(self):
        deadline = time.monotonic() + CONNECT_DEADLINE
        while "Mcp-Session-Id" not in self.headers:
            if time.monotonic() > deadline:
                raise kit.Fault("the deadline for connecting passed", transient=False)
            time.sleep(0.1)


def main():
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
