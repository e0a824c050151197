"""After a 404 the MCP client keeps its old session id instead of initialising again, so every later call fails.

https://github.com/sparfenyuk/mcp-proxy/issues/149
"""

import kit


class Client(kit.Mcp):
    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status == 404:
                raise kit.Fault("the MCP session was terminated", transient=False) from fault
            raise


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
