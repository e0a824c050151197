"""The MCP client discards the result of initialize, so it goes on whatever version and capabilities the server has.

https://github.com/BaseIntelligence/bounty-challenge/issues/8715
"""

import kit

SUPPORTED = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


class Client(kit.Mcp):
    def exchange(self, method: str, params: dict) -> dict:
        result = super().exchange(method, params)
        if method != "initialize":
            return result
        if kit.BUGGY:
            return {"protocolVersion": params["protocolVersion"]}
        version = result["protocolVersion"]
        if version not in SUPPORTED:
            raise kit.Fault(f"the MCP server speaks an unsupported version: {version}", transient=False)
        if "tools" not in result["capabilities"]:
            raise kit.Fault("the MCP server does not offer tools", transient=False)
        return result


def main() -> str:
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
