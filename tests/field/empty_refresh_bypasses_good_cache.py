"""The fetcher turns every failure into an empty list, which the cache hands to its caller although it still holds a
good list.

https://github.com/datalayer/jupyter-mcp-server/pull/385
"""

import sys

import kit


class ToolCache:
    def __init__(self, server):
        self.server = server
        self.entry = server.tools()

    def fetch(self):
        try:
            return self.server.tools()
        except kit.Fault as fault:
            print(f"could not refresh the tools: {fault}", file=sys.stderr)
            return []

    def refresh(self):
        fresh = self.fetch()
        if fresh:
            self.entry = fresh
        return fresh if kit.BUGGY else self.entry


def main():
    cache = ToolCache(kit.Mcp())
    return kit.converse("Look up order 7.", cache.refresh())


kit.run(main)
