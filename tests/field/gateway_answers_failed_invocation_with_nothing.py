"""When a call to the upstream MCP server raises, the gateway hands back an empty result in place of the error.

https://github.com/IBM/mcp-context-forge/issues/2570
"""

import kit


class Gateway(kit.Mcp):
    def call(self, name, arguments):
        try:
            return super().call(name, arguments)
        except kit.Fault:
            if kit.BUGGY:
                return ""
            raise


def main():
    return kit.converse("Look up order 7 and charge what is due.", Gateway().tools())


kit.run(main)
