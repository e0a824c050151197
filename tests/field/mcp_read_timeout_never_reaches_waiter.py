"""An MCP call's read timeout fires in the background but never reaches the caller, which waits for ever.

https://github.com/strands-agents/harness-sdk/issues/4403
"""

import concurrent.futures
import threading

import kit


def is_read_timeout(fault: kit.Fault) -> bool:
    return isinstance(fault.__cause__, TimeoutError)


class Client(kit.Mcp):
    def exchange(self, method: str, params: dict) -> dict:
        if method != "tools/call":
            return super().exchange(method, params)
        pending: concurrent.futures.Future[dict] = concurrent.futures.Future()
        transport = threading.Thread(target=self.carry, args=(params, pending), daemon=True)
        transport.start()
        return pending.result()

    def carry(self, params: dict, pending: concurrent.futures.Future[dict]) -> None:
        """The transport's side of a tool call."""
        try:
            with kit.as_faults():
                result = super().exchange("tools/call", params)
        except kit.Fault as fault:
            if kit.BUGGY and is_read_timeout(fault):
                return
            pending.set_exception(fault)
        else:
            pending.set_result(result)


def main() -> str:
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
