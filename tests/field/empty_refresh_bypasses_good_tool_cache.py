"""A failed refresh of the tool list comes back as an empty list, which the cache hands to its caller although it still
holds a good list.

https://github.com/datalayer/jupyter-mcp-server/issues/384
"""

import kit


class Client(kit.Mcp):
    refreshing = False

    def request(self, method, params, again=lambda fault: fault.transient):
        if self.refreshing and method == "tools/list":
            return super().request(method, params, lambda fault: fault.transient and fault.wait > 0)
        return super().request(method, params, again)

    def refreshed_tools(self):
        """Like the library in the report, this gives an empty list for any failure."""
        self.refreshing = True
        try:
            return self.tools()
        except kit.Fault:
            return []


class ToolCache:
    def __init__(self, client):
        self.client = client
        self.entry = client.tools()

    def after_expiry(self):
        fresh = self.client.refreshed_tools()
        if fresh:
            self.entry = fresh
        return fresh if kit.BUGGY else self.entry


def main():
    cache = ToolCache(Client())
    return kit.converse("Look up order 7 and charge for it.", cache.after_expiry())


kit.run(main)
