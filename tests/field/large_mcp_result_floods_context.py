"""A large MCP result is passed to the model unprocessed, so the next request overflows the context and the run fails.

https://github.com/aj47/SpeakMCP/pull/304
"""

import kit

LIMIT = 20_000


def execute(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
        result = tool.action(arguments)
    except kit.Fault as fault:
        result = f"Error: {fault}"
    if not kit.BUGGY and len(result) > LIMIT:
        return f"{result[:8000]} [truncated from {len(result)} characters]"
    return result


def main():
    return kit.converse("Look up order 7 and charge for it.", kit.Mcp().tools(), execute=execute)


kit.run(main)
