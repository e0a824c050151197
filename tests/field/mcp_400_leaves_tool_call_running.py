"""An HTTP 400 in reply to an MCP tool call never settles the call, which runs for ever.

https://github.com/microsoft/vscode/issues/246685
"""

import threading

import kit


class Client(kit.Mcp):
    def exchange(self, method: str, params: dict) -> dict:
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status == 400 and method == "tools/call":
                # The error names no request, so the call goes on waiting for an answer with its own id.
                threading.Event().wait()
            raise


def main() -> str:
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
