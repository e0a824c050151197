"""An MCP gateway relays an upstream failure as a protocol error with no tool result, which stops the agent behind it.

https://github.com/IBM/mcp-context-forge/issues/6275
"""

import dataclasses
import functools
import sys

import kit


def result(text, failed):
    return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}


def gateway(upstream, name, arguments):
    """The gateway's response to one tools/call."""
    try:
        return result(upstream.call(name, arguments), False)
    except kit.Fault as fault:
        if kit.BUGGY and not str(fault).startswith(("the tool failed", "the tool returned")):
            return {"error": {"code": -32000, "message": "the call could not be made"}}
        return result(str(fault), True)


def adapter(upstream, name, arguments):
    """The agent's side of the gateway, which expects a tool result for each call."""
    outcome = gateway(upstream, name, arguments).get("result", {})
    if "content" not in outcome:
        sys.exit("error: invalid tool result: it has no content field")
    return upstream.text(outcome)


def main():
    upstream = kit.Mcp()
    tools = [
        dataclasses.replace(tool, action=functools.partial(adapter, upstream, tool.name)) for tool in upstream.tools()
    ]
    return kit.converse("Look up order 7 and charge its price.", tools)


kit.run(main)
