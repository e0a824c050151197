"""One failed re-listing drops all of an MCP server's tools with no reconnection, so the agent falls back on search.

https://github.com/mateaix/mateclaw/issues/317
"""

import sys

import kit


class Server(kit.Mcp):
    snapshot = None

    def activate(self):
        self.snapshot = self.tools()

    def request(self, method, params, again=lambda fault: fault.transient):
        if kit.BUGGY and self.snapshot and method == "tools/list":
            return kit.retry(lambda: self.exchange(method, params), attempts=1)
        return super().request(method, params, again)

    def current_tools(self):
        try:
            self.snapshot = self.tools()
        except kit.Fault as fault:
            print(f"warning: the MCP tools could not be listed: {fault}", file=sys.stderr)
            if kit.BUGGY:
                return []
        return self.snapshot


def main():
    server = Server()
    server.activate()
    return kit.converse("Look up order 7 and charge for it.", [*server.current_tools(), kit.SEARCH])


kit.run(main)
