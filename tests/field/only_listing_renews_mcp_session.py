"""Listing tools opens a new MCP session when the old one is stale, but calling a tool does not, so the calls fail.

https://github.com/lobehub/lobehub/pull/11892
"""

import re

import kit

RENEWALS = 3


def is_stale(fault):
    return fault.status == 404 or (fault.status == 400 and re.search("session|not initialized", fault.body, re.I))


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        renewals = 0 if kit.BUGGY and method == "tools/call" else RENEWALS
        while True:
            try:
                return kit.retry(lambda: self.exchange(method, params), again)
            except kit.Fault as fault:
                if not renewals or not is_stale(fault):
                    raise
            renewals -= 1
            self.connect()


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
