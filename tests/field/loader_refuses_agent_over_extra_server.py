"""When its MCP server cannot be initialized the agent does not load at all, though its built-in tool would work alone.

https://github.com/agenticdevops/aof/issues/87
"""

import kit


def load_tools():
    """The usable tools, and a note on what is missing."""
    try:
        return [kit.SEARCH, *kit.Mcp().tools()], ""
    except kit.Fault as fault:
        if kit.BUGGY:
            raise kit.Fault("failed to load the agent: no MCP server could be initialized") from None
        return [kit.SEARCH], f"The MCP server 'orders' failed and its tools are unavailable: {fault}"


def main():
    tools, note = load_tools()
    if note:
        print(f"warning: {note}")
    return kit.converse(f"Search the catalogue for a kettle. {note}".strip(), tools)


kit.run(main)
