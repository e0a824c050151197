"""After a 404 for an expired MCP session the client keeps the old session id, so every later call fails.

https://github.com/modelcontextprotocol/rust-sdk/issues/733
"""

import kit


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        if kit.BUGGY:
            return kit.retry(lambda: self.exchange(method, params), again)
        return super().request(method, params, again)


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
