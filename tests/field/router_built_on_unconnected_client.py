"""A failed MCP connection is only logged, and the unconnected client goes on into an agent that has no usable tools.

https://github.com/zonlabs/mcp-ts/pull/59
"""

import sys

import kit


class Client:
    def __init__(self):
        self.sessions = []

    def connect(self):
        self.sessions.append(kit.Mcp())

    def routed_tools(self):
        return [tool for session in self.sessions for tool in session.tools()]


def main():
    client = Client()
    try:
        client.connect()
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise
        print(f"could not connect the MCP client: {fault}", file=sys.stderr)
    return kit.converse("Look up order 7 and charge for it.", client.routed_tools())


kit.run(main)
