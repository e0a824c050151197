"""The MCP client reports only the status of an HTTP error, and discards the server's explanation.

https://github.com/modelcontextprotocol/python-sdk/issues/1212
"""

import kit


class Client(kit.Mcp):
    def post(self, message):
        try:
            return super().post(message)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status:
                bare = f"HTTP {fault.status}"
                raise kit.Fault(bare, transient=fault.transient, status=fault.status, wait=fault.wait) from None
            raise


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
