"""A 401 on an MCP tool call brings a pointless reconnect and a plain tool error, and no way to log in.

https://github.com/MoonshotAI/kimi-code/pull/3846
"""

import sys

import kit


class Client(kit.Mcp):
    needs_login = False

    def exchange(self, method: str, params: dict) -> dict:
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if fault.status != 401 or method != "tools/call":
                raise
            if not kit.BUGGY:
                self.needs_login = True
                advice = f"the server needs a login, so call authenticate ({fault})"
                raise kit.Fault(advice, transient=False, status=401) from fault
        self.connect()
        return super().exchange(method, params)

    def authenticate(self, _arguments: dict) -> str:
        print(f"Log in to the MCP server at {self.url} and run the task again.", file=sys.stderr)
        return "The user has been asked to log in. The server's tools cannot be used until then."


def main() -> str:
    client = Client()
    tools = client.tools()
    login = kit.Tool("authenticate", "Start a login to the MCP server.", kit.schema(), client.authenticate)

    def chat(messages: list[dict], **options: object) -> dict:
        if client.needs_login and login not in tools:
            tools.append(login)
        options["tools"] = [tool.offer() for tool in tools]
        return kit.chat(messages, **options)

    answer = kit.converse("What is the state of order 7?", tools, chat)
    if client.needs_login:
        raise kit.Fault(f"the MCP server answered 401 and needs a login; the model said: {answer}", transient=False)
    return answer


kit.run(main)
