"""A brief disconnect removes an MCP server's tools from the registry, and they are not put back when it reconnects.

https://github.com/anthropics/claude-code/issues/94363
"""

import kit
import kit_mcp


class Server(kit.Mcp):
    def __init__(self):
        super().__init__()
        self.registry = self.tools()

    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if method == "tools/call" and kit_mcp.dropped(fault):
                self.on_disconnect()
            raise

    def on_disconnect(self):
        known = self.registry
        self.registry = []
        try:
            self.connect()
        finally:
            if not kit.BUGGY:
                self.registry = known


def main():
    server = Server()
    messages = [kit.user("Look up order 7 and charge for it.")]
    for _ in range(kit.TURNS):
        offers = [tool.offer() for tool in server.registry]
        options = {"tools": offers} if offers else {}
        message = kit.chat(messages, **options)
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            result = kit.execute(call, server.registry)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
