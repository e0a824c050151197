"""Duplicate names within one MCP server go unnoticed, so the later tool silently replaces the earlier one.

https://github.com/openai/openai-agents-python/pull/3561
"""

import kit


class Server(kit.Mcp):
    def tool(self, listed):
        name = listed["name"]
        earlier = self.entries.setdefault(name, listed)
        if not kit.BUGGY and earlier != listed:
            raise kit.Fault(f"the MCP server lists more than one tool named {name}", transient=False)
        return super().tool(listed)

    def tools(self):
        self.entries = {}
        return super().tools()


def main():
    return kit.converse("Look up order 7 and charge for it.", Server().tools())


kit.run(main)
