"""Parallel tool calls have no deadline of their own, so one hung MCP tool blocks the whole group and the response for
good.

https://github.com/mutablelogic/go-llm/issues/61
"""

import copy
import itertools
from concurrent.futures import ThreadPoolExecutor

import kit


class Client(kit.Mcp):
    ids = itertools.count(1)

    def exchange(self, method, params):
        """Numbers the request on a copy of the client, which shares its headers, so that threads do not clash."""
        own = copy.copy(self)
        own.last_id = next(self.ids)
        return kit.Mcp.exchange(own, method, params)

    def post(self, message):
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        unbounded = kit.BUGGY and message["method"] == "tools/call"
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, None if unbounded else kit.TIMEOUT)


def run_tools(calls, tools):
    """Different tools run side by side, and calls of the same tool one after another."""

    def run_group(name):
        return {call["id"]: kit.execute(call, tools) for call in calls if call["function"]["name"] == name}

    outputs = {}
    with ThreadPoolExecutor(4) as pool:
        for group in pool.map(run_group, {call["function"]["name"] for call in calls}):
            outputs.update(group)
    return outputs


def main():
    tools = Client().tools()
    messages = [kit.user("Look up order 7 and charge for it.")]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        outputs = run_tools(calls, tools)
        messages.append(message)
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": outputs[call["id"]]})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
