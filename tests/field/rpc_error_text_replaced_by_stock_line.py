"""A JSON-RPC error from an MCP tool reaches the model as a stock sentence, without the server's explanation.

https://github.com/coder/coder/pull/29051
"""

import kit


class Client(kit.Mcp):
    def call(self, name, arguments):
        try:
            return super().call(name, arguments)
        except kit.Fault as fault:
            if kit.BUGGY and str(fault).startswith("MCP error"):
                raise kit.Fault("the request to the tool did not work") from None
            raise


def main():
    return kit.converse("Look up order 7 and charge its price.", Client().tools())


kit.run(main)
