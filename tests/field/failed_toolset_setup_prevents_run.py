"""If one MCP toolset cannot be set up the agent does not run at all, instead of warning and going on with the rest.

https://github.com/docker/docker-agent/issues/33
"""

import sys

import kit

TOOLSETS = {"primary": "MCP_URL", "replica": "MCP2_URL"}


def set_up(label, variable):
    server = kit.Mcp(variable)
    tools = [tool for tool in server.tools() if tool.name in server.READ_ONLY]
    if not tools:
        raise kit.Fault("it cannot look up orders")
    return [kit.Tool(f"{label}_{tool.name}", tool.description, tool.schema, tool.action) for tool in tools]


def main():
    prompt = "Look up order 7 and tell me its state."
    tools = []
    for label, variable in TOOLSETS.items():
        try:
            tools += set_up(label, variable)
        except kit.Fault as fault:
            if kit.BUGGY:
                raise kit.Fault(f"could not start the {label} toolset: {fault}") from fault
            print(f"warning: the {label} toolset is disabled: {fault}", file=sys.stderr)
            prompt += f" The {label} toolset failed to start and is unavailable."
    if not tools:
        raise kit.Fault("no toolset could be started")
    return kit.converse(prompt, tools)


kit.run(main)
