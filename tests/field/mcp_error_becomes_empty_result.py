"""A failed MCP call gives the model an empty result, so it goes on as if the call had worked.

https://github.com/n8n-io/n8n/issues/16670
"""

import kit


class Client(kit.Mcp):
    def call(self, name, arguments):
        try:
            return super().call(name, arguments)
        except kit.Fault:
            if kit.BUGGY:
                return ""
            raise


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
