"""Loading tools from several MCP servers fails as a whole when one is down, instead of returning the others' tools."""

import os
from concurrent.futures import ThreadPoolExecutor

from kit import BUGGY, Fault, Mcp, converse, run, send

SERVERS = {"orders": ("MCP_URL", "get_order"), "billing": ("MCP2_URL", "charge")}


class Server(Mcp):
    def __init__(self, variable):
        self.url = os.environ[variable] + "/mcp"
        super().__init__()

    def post(self, message):
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return send(self.url, {"jsonrpc": "2.0", **message}, headers)


def load(variable, wanted):
    return [tool for tool in Server(variable).tools() if tool.name == wanted]


def main():
    with ThreadPoolExecutor() as pool:
        loads = {name: pool.submit(load, *config) for name, config in SERVERS.items()}
    tools = []
    notes = []
    for name, future in loads.items():
        try:
            tools += future.result()
        except Fault as fault:
            if BUGGY:
                raise
            notes.append(f"Warning: the {name} server is unavailable: {fault}")
    if not tools:
        raise Fault(" ".join(["no tools could be loaded.", *notes]), transient=False)
    answer = converse("\n".join(["Look up order 7 and charge the customer for it.", *notes]), tools)
    return "\n".join([answer, *notes])


run(main)
