"""When the MCP server dies during a call, the failure comes out as a long traceback instead of a clear message.

https://github.com/agno-agi/agno/pull/8928
"""

import sys
import traceback

import kit


class Client(kit.Mcp):
    def call(self, name, arguments):
        try:
            return super().call(name, arguments)
        except kit.Fault as fault:
            if fault.status or not fault.transient:
                raise
            if kit.BUGGY:
                dump = traceback.format_exc()
                print(dump, file=sys.stderr)
                return f"Error: {dump}"
            raise kit.Fault(f"the MCP server gave no result for {name}, which may have run: {fault}") from fault


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
