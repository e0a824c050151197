"""A failed MCP tool call never leads to a reconnect, so after a server restart every call uses the dead session.

https://github.com/anomalyco/opencode/pull/40062
"""

import kit


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        if kit.BUGGY and method == "tools/call":
            return kit.retry(lambda: self.exchange(method, params), again)
        return super().request(method, params, again)


def main():
    return kit.converse("Look up order 3 and charge for it.", Client().tools())


kit.run(main)
