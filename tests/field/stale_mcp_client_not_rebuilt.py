"""A dropped MCP connection is not retried and the failed ping after it is swallowed, so calls fail on a live server."""

import kit_mcp
from kit import BUGGY, Fault, Mcp, as_faults, converse, run


class Bridge(Mcp):
    """Keeps one shared connection, which it pings before each tool call."""

    state = "open"

    def alive(self):
        if self.state != "open":
            return False
        try:
            with as_faults():
                super().exchange("ping", {})
        except Fault as fault:
            return not kit_mcp.dropped(fault)
        return True

    def ensure(self):
        if self.state != "absent" and not self.alive():
            self.state = "absent"
            if BUGGY:
                return False
        if self.state == "absent":
            self.connect()
            self.state = "open"
        return True

    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except Fault as fault:
            if method != "tools/call" or not kit_mcp.dropped(fault):
                raise
            self.state = "broken"
            raise Fault(f"connection closed: {fault}", transient=False) from fault

    def call(self, name, arguments):
        if not self.ensure():
            raise Fault("connection closed: there is no client", transient=False)
        try:
            return super().call(name, arguments)
        except Fault:
            if BUGGY or self.state != "broken" or name not in self.READ_ONLY:
                raise
        self.ensure()
        return super().call(name, arguments)


def main():
    return converse("Look up order 7 and charge the customer for it.", Bridge().tools())


run(main)
