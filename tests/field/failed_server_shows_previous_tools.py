"""When the chosen MCP server fails, the tool list of the server chosen before it is silently kept and used.

https://github.com/BerriAI/litellm/pull/12223
"""

from kit import BUGGY, Fault, Mcp, converse, run


class Picker:
    """Holds the tools of the chosen server. Both servers are reached through MCP_URL."""

    def __init__(self):
        self.tools = []

    def choose(self, server):
        try:
            self.tools = Mcp().tools()
        except Fault as fault:
            if BUGGY and self.tools:
                return
            self.tools = []
            raise Fault(f"cannot list the tools of {server}: {fault}", transient=False) from fault


def main():
    picker = Picker()
    picker.choose("staging")
    picker.choose("production")
    return converse("Look up order 7 in production.", picker.tools)


run(main)
