"""An HTTP 400 that only says prompts or resources are unsupported marks a working MCP server as disconnected."""

import sys

from kit import BUGGY, Fault, Mcp, converse, run

METHOD_NOT_FOUND = "-32601"


class Client(Mcp):
    connected = True

    def post(self, message):
        try:
            return super().post(message)
        except Fault as fault:
            if BUGGY and fault.status == 400 and METHOD_NOT_FOUND in fault.body:
                self.connected = False
            raise

    def discover(self, method):
        """Asks for an optional feature, whether or not the server advertised it."""
        try:
            self.request(method, {})
        except Fault as fault:
            if METHOD_NOT_FOUND not in str(fault):
                print(f"warning: {method} failed: {fault}", file=sys.stderr)


def main():
    client = Client()
    client.discover("prompts/list")
    client.discover("resources/list")
    tools = client.tools()
    if not client.connected:
        raise Fault("the MCP server is disconnected")
    return converse("Look up order 7.", tools)


run(main)
