"""An error in reply to an MCP tool call is raised as an exception that aborts the run, instead of going to the model.

https://github.com/openai/openai-agents-python/issues/879
"""

import kit


class RunAborted(Exception):
    pass


class Raising(kit.Mcp):
    def request(self, method, params, *rest):
        try:
            return super().request(method, params, *rest)
        except kit.Fault as fault:
            if method == "tools/call":
                raise RunAborted(f"calling {params['name']} failed: {fault}") from fault
            raise


def main():
    server = Raising() if kit.BUGGY else kit.Mcp()
    tools = [tool for tool in server.tools() if tool.name in server.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server cannot look up orders")
    return kit.converse("Has order 7 shipped?", tools)


kit.run(main)
