"""The agent server answers a failure of an external MCP service with a generic 500, which names neither service nor
cause.

https://github.com/OpenHands/software-agent-sdk/pull/1793
"""

import kit


class McpError(Exception):
    pass


def load_tools():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        raise McpError(str(fault)) from fault


def start_conversation(prompt):
    """The status and the body that the server sends to its client."""
    try:
        return 200, kit.converse(prompt, load_tools())
    except kit.Fault as fault:
        return 502, f"model service error: {fault}"
    except McpError as error:
        if kit.BUGGY:
            return 500, "Internal Server Error"
        return 502, f"MCP service error from the server 'shop': {error}"


def main():
    status, body = start_conversation("Look up order 7 and charge for it.")
    if status != 200:
        raise kit.Fault(f"{status} {body}")
    return body


kit.run(main)
