"""Tools are listed before each model step, and one failed listing deletes the MCP client, so its tools are gone for the
rest of the session.

https://github.com/anomalyco/opencode/pull/17153
"""

import sys

import kit


class Client(kit.Mcp):
    started = False

    def request(self, method, params, again=lambda fault: fault.transient):
        if kit.BUGGY and self.started and method == "tools/list":
            return kit.retry(lambda: self.exchange(method, params), attempts=1)
        return super().request(method, params, again)


def main():
    clients = {"shop": Client()}
    tools = clients["shop"].tools()
    clients["shop"].started = True

    def resolve_tools():
        for name, client in list(clients.items()):
            try:
                tools[:] = client.tools()
            except kit.Fault as fault:
                print(f"could not list the tools of {name}: {fault}", file=sys.stderr)
                if kit.BUGGY:
                    del clients[name]
                    tools.clear()

    def step(messages, **_):
        resolve_tools()
        options = {"tools": [tool.offer() for tool in tools]} if tools else {}
        return kit.chat(messages, **options)

    return kit.converse("Look up order 7 and charge for it.", tools, chat=step)


kit.run(main)
