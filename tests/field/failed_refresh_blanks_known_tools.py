"""A transient error while refreshing the MCP tool list replaces the known tools with an empty list until a manual
reconnect.

https://github.com/anthropics/claude-code/issues/87695
"""

import sys

import kit


class Server(kit.Mcp):
    def __init__(self):
        super().__init__()
        self.registry = self.tools()

    def refresh(self):
        if not self.registry:
            return
        try:
            with kit.as_faults():
                if kit.BUGGY:
                    self.registry = [self.tool(each) for each in self.exchange("tools/list", {})["tools"]]
                else:
                    self.registry = self.tools()
        except kit.Fault as fault:
            if kit.BUGGY:
                self.registry = []
            else:
                print(f"the refresh failed, so the known tools are kept: {fault}", file=sys.stderr)


def main():
    server = Server()
    messages = [kit.user("Look up order 7 and charge for it.")]
    for _ in range(kit.TURNS):
        server.refresh()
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
