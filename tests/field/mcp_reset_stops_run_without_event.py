"""A connection lost during an MCP call leaves no result object, and the run just stops, with no error or completion
event.

https://github.com/agno-agi/agno/issues/5493
"""

import http.client
import sys

import kit


class Connection(kit.Mcp):
    lost = False

    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            dropped = isinstance(fault.__cause__, (ConnectionError, http.client.IncompleteRead))
            if kit.BUGGY and dropped and method == "tools/call":
                self.lost = True
                raise kit.Fault("the call was cancelled", transient=False) from fault
            raise


class Outcome:
    def __init__(self, text):
        self.text = text


def main():
    server = Connection()
    tools = [tool for tool in server.tools() if tool.name in server.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server cannot look up orders")

    def execute(call, tools):
        text = kit.execute(call, tools)
        outcome = None if server.lost else Outcome(text)
        return outcome.text

    try:
        return kit.converse("Where is order 7?", tools, execute=execute)
    except AttributeError as error:
        if not server.lost:
            raise
        print(f"log: running get_order raised {error}", file=sys.stderr)
        return None


kit.run(main)
