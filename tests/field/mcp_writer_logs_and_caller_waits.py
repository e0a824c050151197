"""The MCP client's writer only logs an error status, and the caller waits for ever for the response.

https://github.com/modelcontextprotocol/python-sdk/issues/410
"""

import queue
import sys
import threading

import kit


class Client(kit.Mcp):
    def write(self, method, params, inbox):
        try:
            with kit.as_faults():
                inbox.put(super().exchange(method, params))
        except kit.Fault as fault:
            if kit.BUGGY and fault.status:
                print(f"the writer could not post: {fault}", file=sys.stderr)
            else:
                inbox.put(fault)

    def exchange(self, method, params):
        inbox = queue.Queue()
        threading.Thread(target=self.write, args=(method, params, inbox), daemon=True).start()
        outcome = inbox.get()
        if isinstance(outcome, kit.Fault):
            raise outcome
        return outcome


def main():
    return kit.converse("Look up order 7 and charge its price.", Client().tools())


kit.run(main)
