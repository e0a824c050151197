"""The MCP transport resends any request once after a dropped connection, so a tool call that had run runs again.

https://github.com/mcheemaa/mistri/pull/26
"""

import http.client

import kit


def was_dropped(fault):
    cause = getattr(fault.__cause__, "reason", fault.__cause__)
    return isinstance(cause, (ConnectionError, http.client.IncompleteRead)) or str(fault) == "the reply was cut short"


class Client(kit.Mcp):
    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if not was_dropped(fault):
                raise
            is_write = method == "tools/call" and params["name"] not in self.READ_ONLY
            if is_write and not kit.BUGGY:
                warning = f"the call may have taken effect, so check before repeating it: {fault}"
                raise kit.Fault(warning, transient=False) from fault
        return super().exchange(method, params)


def main():
    return kit.converse("Settle order 7: find its price and charge it once.", Client().tools())


kit.run(main)
