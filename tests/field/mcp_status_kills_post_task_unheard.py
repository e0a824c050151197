"""An HTTP error status ends the task that posts an MCP call without sending a reply, so the caller waits for ever.

https://github.com/modelcontextprotocol/python-sdk/issues/1835
"""

import queue
import threading

import kit


class Client(kit.Mcp):
    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        inbox = queue.Queue()
        threading.Thread(target=self.post_task, args=(inbox, method, params), daemon=True).start()
        outcome = inbox.get()
        if isinstance(outcome, kit.Fault):
            raise outcome
        return outcome

    def post_task(self, inbox, method, params):
        try:
            with kit.as_faults():
                inbox.put(super().exchange(method, params))
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status):
                inbox.put(fault)


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
