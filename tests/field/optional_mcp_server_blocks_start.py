"""A conversation cannot start while an optional MCP server is down, though the built-in tools would do.

https://github.com/OpenHands/software-agent-sdk/issues/4454
"""

import sys

import kit

HOURS = kit.Tool("opening_hours", "Give the opening hours.", kit.schema(day="string"), lambda _: "9:00 to 17:00")


def main():
    prompt = "When is the shop open on Monday?"
    tools = [HOURS]
    try:
        tools += kit.Mcp().tools()
    except kit.Fault as fault:
        if kit.BUGGY:
            raise kit.Fault(f"could not create the conversation, as the MCP server failed: {fault}") from fault
        notice = f"the MCP server failed to start, so its tools are unavailable: {fault}"
        print(f"warning: {notice}", file=sys.stderr)
        prompt += f"\nNote: {notice}"
    return kit.converse(prompt, tools)


kit.run(main)
