"""A valid MCP handshake is reported as "Failed to connect" if the server declares completions or logging.

https://github.com/anthropics/claude-code/issues/79849
"""

import kit

UNHANDLED = ("completions", "logging")


class Client(kit.Mcp):
    def exchange(self, method: str, params: dict) -> dict:
        result = super().exchange(method, params)
        if kit.BUGGY and method == "initialize":
            declared = result.get("capabilities") or {}
            if any(name in declared for name in UNHANDLED):
                raise kit.Fault("MCP server: Failed to connect", transient=False)
        return result


def main() -> str:
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
