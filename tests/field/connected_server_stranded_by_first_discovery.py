"""A server that has connected is dropped if its first tool listing fails, and it is never tried again, so the session
runs without its tools.

https://github.com/anomalyco/opencode/pull/17651
"""

import sys

import kit


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        if kit.BUGGY and method == "tools/list":
            return kit.retry(lambda: self.exchange(method, params), attempts=1)
        return super().request(method, params, again)


def discover(client):
    try:
        return client.tools()
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise
        print(f"the server is marked as failed: {fault}", file=sys.stderr)
        return []


def main():
    return kit.converse("Look up order 7 and charge for it.", discover(Client()))


kit.run(main)
