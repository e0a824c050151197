"""One MCP server that is down at startup crashes the whole app, even the agents that do not need it.

https://github.com/evalstate/fast-agent/issues/289
"""

import sys

import kit


class StartupError(Exception):
    pass


def main():
    agents = {"writer": ("Write a thank-you note for a customer.", [])}
    notes = []
    try:
        agents["orders"] = ("Look up order 7.", kit.Mcp().tools())
    except kit.Fault as fault:
        if kit.BUGGY:
            raise StartupError("the MCP server 'orders' could not be started") from fault
        print(f"warning: the MCP server 'orders' is unavailable: {fault}", file=sys.stderr)
        notes.append("orders: this agent did not run, because its MCP server is unavailable")
    answers = [f"{name}: {kit.converse(prompt, tools)}" for name, (prompt, tools) in agents.items()]
    return "\n".join(answers + notes)


kit.run(main)
