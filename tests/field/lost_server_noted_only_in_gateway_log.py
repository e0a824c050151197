"""An MCP server that fails to start is noted only in the gateway's log, so neither model nor user knows tools are gone.

https://github.com/openclaw/openclaw/issues/64205
"""

import kit

GATEWAY_LOG = []


def main():
    prompt = "Find a kettle, look up order 7 and charge for it."
    tools = [kit.SEARCH]
    try:
        tools += kit.Mcp().tools()
    except kit.Fault as fault:
        notice = f"The MCP server 'orders' failed to start, so its tools are unavailable: {fault}"
        GATEWAY_LOG.append(notice)
        if not kit.BUGGY:
            print(f"warning: {notice}")
            prompt += f"\n\n{notice}\nTell the user what you cannot do."
    return kit.converse(prompt, tools)


kit.run(main)
