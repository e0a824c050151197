"""One MCP tool that is listed without a description makes the whole agent fail.

https://github.com/mcp-use/mcp-use/issues/28
"""

import kit


class InvalidTool(Exception):
    pass


class Client(kit.Mcp):
    def tool(self, listed):
        description = listed.get("description")
        if kit.BUGGY and not isinstance(description, str):
            raise InvalidTool(f"description must be a string, not {description!r}")
        return super().tool({**listed, "description": description or ""})


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
