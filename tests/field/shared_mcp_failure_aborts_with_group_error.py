"""An optional shared MCP server that cannot be reached aborts the start of the session, with only the text of an
exception group as the reason.

https://github.com/EdanStarfire/claudecode_webui/issues/1982
"""

import sys

import kit


def shared_tools():
    try:
        return [tool for tool in kit.Mcp().tools() if tool.name in kit.Mcp.READ_ONLY]
    except kit.Fault as fault:
        raise ExceptionGroup("errors in a task group", [fault]) from None


def main():
    prompt = "Find a kettle in the catalogue and, if you can, check order 7."
    tools = [kit.SEARCH]
    try:
        tools += shared_tools()
    except ExceptionGroup as group:
        if kit.BUGGY:
            raise kit.Fault(f"the session could not start: {group}") from None
        print(f"warning: going on without the shared orders server: {group.exceptions[0]}", file=sys.stderr)
        prompt += " The orders server is unavailable, so say that the order could not be checked."
    return kit.converse(prompt, tools)


kit.run(main)
