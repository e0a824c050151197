"""An MCP session whose expiry is signalled by 401 is never renewed, so every call in later conversations fails.

https://github.com/Sylinko/Everywhere/issues/232
"""

import kit

PROMPTS = ("What is the state of order 7?", "What is the total of order 8?", "Has order 9 been paid?")


class RenewingClient(kit.Mcp):
    def request(self, method: str, params: dict, *again: object) -> dict:
        try:
            return super().request(method, params, *again)
        except kit.Fault as fault:
            if fault.status not in (401, 403) or "Mcp-Session-Id" not in self.headers:
                raise
        self.connect()
        return super().request(method, params, *again)


def main() -> None:
    client = kit.Mcp() if kit.BUGGY else RenewingClient()
    tools = [tool for tool in client.tools() if tool.name in client.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server has no tool to look up orders", transient=False)
    for prompt in PROMPTS:
        print(kit.converse(prompt, tools))


kit.run(main)
