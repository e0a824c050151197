"""A transport error kills the MCP client's background thread without failing the pending future, so the caller hangs.

https://github.com/strands-agents/harness-sdk/pull/951
"""

import concurrent.futures
import queue
import threading

import kit
import kit_mcp


class Threaded(kit.Mcp):
    def __init__(self):
        super().__init__()
        self.jobs = queue.Queue()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            name, arguments, future = self.jobs.get()
            try:
                future.set_result(super().call(name, arguments))
            except Exception as error:
                if kit.BUGGY and (getattr(error, "status", 0) or kit_mcp.dropped(error)):
                    raise
                future.set_exception(error)

    def call(self, name, arguments):
        future = concurrent.futures.Future()
        self.jobs.put((name, arguments, future))
        return future.result()


def main():
    return kit.converse("Look up order 7 and charge for it.", Threaded().tools())


kit.run(main)
