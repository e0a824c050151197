"""An expired MCP session is never initialised again, so every later tool call fails.

https://github.com/BuilderIO/agent-native/issues/5547
"""

from kit import BUGGY, Mcp, converse, retry, run


class Client(Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        if BUGGY:
            return retry(lambda: self.exchange(method, params), again)
        return super().request(method, params, again)


def main():
    return converse("Look up order 7 and charge for it.", Client().tools())


run(main)
