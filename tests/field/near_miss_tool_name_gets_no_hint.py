"""A call to a slightly wrong MCP tool name gets a bare not-found error that suggests nothing, which leaves the model no
way to recover.

https://github.com/can1357/oh-my-pi/issues/10109
"""

import dataclasses
import difflib

import kit


def execute(call, tools):
    name = call["function"]["name"]
    names = [tool.name for tool in tools]
    if name in names:
        return kit.execute(call, tools)
    if kit.BUGGY:
        return f"Tool {name} not found"
    nearest = difflib.get_close_matches(name, names, cutoff=0)
    return f"Error: tool {name} not found. Did you mean one of these: {', '.join(nearest)}?"


def main():
    tools = [dataclasses.replace(tool, name=f"mcp__k3v9shop__{tool.name}") for tool in kit.Mcp().tools()]
    return kit.converse("Look up order 7 and charge for it.", tools, execute=execute)


kit.run(main)
