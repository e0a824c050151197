"""Startup waits without a deadline for an optional MCP server's tool list, so one stuck server blocks the agent.

https://github.com/CherryHQ/cherry-studio/pull/16245
"""

import sys

import kit


class Server(kit.Mcp):
    def post(self, message):
        if kit.BUGGY and message["method"] in ("initialize", "tools/list"):
            headers = {"Accept": "application/json, text/event-stream", **self.headers}
            return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, timeout=None)
        return super().post(message)


def main():
    prompt = "Search the catalogue for teapots, and use any other tools that help."
    tools = [kit.SEARCH]
    try:
        tools += Server().tools()
    except kit.Fault as fault:
        if kit.BUGGY:
            raise
        print(f"warning: the MCP server is skipped for this session: {fault}", file=sys.stderr)
        prompt += " The order tools are unavailable because their server failed. Tell the user so."
    return kit.converse(prompt, tools)


kit.run(main)
