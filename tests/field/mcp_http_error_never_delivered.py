"""An HTTP error on an MCP tool call ends the background sender, and the caller waits for ever for its result.

https://github.com/PrefectHQ/fastmcp/issues/2595
"""

import queue
import threading

import kit


class Client(kit.Mcp):
    def deliver(self, method, params, inbox):
        try:
            with kit.as_faults():
                inbox.put(super().exchange(method, params))
        except kit.Fault as fault:
            if kit.BUGGY and fault.status:
                return
            inbox.put(fault)

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        inbox = queue.Queue()
        threading.Thread(target=self.deliver, args=(method, params, inbox), daemon=True).start()
        outcome = inbox.get()
        if isinstance(outcome, kit.Fault):
            raise outcome
        return outcome


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
