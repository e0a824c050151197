"""An error status from the MCP server is dropped, so the client waits out its timer and reports only a timeout.

https://github.com/modelcontextprotocol/java-sdk/pull/383
"""

import time

import kit


class Client(kit.Mcp):
    def exchange(self, method, params):
        deadline = time.monotonic() + kit.TIMEOUT
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status):
                raise
        time.sleep(max(0, deadline - time.monotonic()))
        raise kit.Fault(f"timed out after {kit.TIMEOUT:.0f} s without a response")


def main():
    return kit.converse("Look up order 7 and charge its price.", Client().tools())


kit.run(main)
