"""One dropped MCP connection fails the call and removes the server's tools for the rest of the session.

https://github.com/MoonshotAI/kimi-code/pull/1991
"""

import kit
import kit_mcp


class Client(kit.Mcp):
    alive = True

    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if kit.BUGGY and method == "tools/call" and kit_mcp.dropped(fault):
                self.alive = False
                raise kit.Fault("the MCP server is disconnected", transient=False) from fault
            raise


def main():
    client = Client()
    tools = client.tools()

    def chat(messages, **options):
        if not client.alive:
            return kit.chat(messages)
        return kit.chat(messages, **options)

    def execute(call, tools):
        return kit.execute(call, tools if client.alive else [])

    return kit.converse("Look up order 3 and charge for it.", tools, chat=chat, execute=execute)


kit.run(main)
