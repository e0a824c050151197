"""After one dropped MCP stream the client never reconnects, and that call and all later ones fail with a blank error.

https://github.com/Lingtai-AI/lingtai-kernel/pull/1265
"""

import kit

DROPS = ("the connection failed", "the reply was cut short", "the MCP server did not answer")


class Client(kit.Mcp):
    closed = False

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        if self.closed:
            if kit.BUGGY:
                raise kit.Fault("", transient=False)
            self.connect()
            self.closed = False
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            self.closed = str(fault).startswith(DROPS) and not isinstance(fault.__cause__, TimeoutError)
            if self.closed and kit.BUGGY:
                raise kit.Fault("", transient=False) from None
            raise


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
