"""When a restarted MCP server rejects the old session, the transport only logs the error, and the agent stops working
with no exception to handle.

https://github.com/openai/openai-agents-python/issues/693
"""

import sys
import threading

import kit


class Client(kit.Mcp):
    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if fault.status not in (400, 404) or "Mcp-Session-Id" not in self.headers:
                raise
            if kit.BUGGY:
                print(f"the writer could not post a message: {fault}", file=sys.stderr)
                threading.Event().wait()  # The caller waits for a response that nobody will deliver.
            if "session" in fault.body.lower():
                fault.status = 404  # This has kit open a new session.
            raise


def main():
    return kit.converse("Look up order 7 and charge what is due.", Client().tools())


kit.run(main)
