"""Listing tools on a cached MCP session has no timeout, so a connection gone stale blocks the agent for ever.

https://github.com/google/adk-python/pull/3085
"""

import kit


class Client(kit.Mcp):
    def post(self, message):
        if not kit.BUGGY or message["method"] != "tools/list":
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, timeout=None)


def main():
    client = Client()
    answers = []
    for prompt in ("What is the state of order 3?", "Has order 3 been paid?"):
        tools = [tool for tool in client.tools() if tool.name in client.READ_ONLY]
        if not tools:
            raise kit.Fault("the MCP server cannot look up orders", transient=False)
        answers.append(kit.converse(prompt, tools))
    return "\n".join(answers)


kit.run(main)
