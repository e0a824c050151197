"""An HTTP error status ends the MCP client's background thread, and the pending tool call waits for ever."""

import queue
import threading
from concurrent.futures import Future

from kit import BUGGY, Fault, Mcp, as_faults, converse, run


class BackgroundMcp(Mcp):
    def __init__(self):
        self.jobs = queue.Queue()
        threading.Thread(target=self.serve, daemon=True).start()
        super().__init__()

    def serve(self):
        while True:
            params, future = self.jobs.get()
            try:
                with as_faults():
                    future.set_result(super().exchange("tools/call", params))
            except Fault as fault:
                if BUGGY and fault.status:
                    return
                future.set_exception(fault)

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        future = Future()
        self.jobs.put((params, future))
        return future.result()


def main():
    return converse("Look up order 7 and charge the customer for it.", BackgroundMcp().tools())


run(main)
