"""The heartbeat starts only after a good connection, so an MCP server whose first connection fails stays in error.

https://github.com/cuplivo/cuplivo/pull/440
"""

from kit import BUGGY, Fault, Mcp, converse, retry, run

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "field", "version": "1"}}


class Client(Mcp):
    heartbeat = False

    def handshake(self):
        self.headers = {}
        version = self.exchange("initialize", HELLO)["protocolVersion"]
        self.headers["MCP-Protocol-Version"] = version
        self.post({"method": "notifications/initialized"}).close()
        self.heartbeat = True

    def connect(self):
        if not BUGGY:
            self.heartbeat = True
        retry(self.handshake, again=lambda fault: self.heartbeat and fault.transient)


def main():
    try:
        tools = Client().tools()
    except Fault as fault:
        raise Fault(f"the MCP server is not connected, so the agent has no tools: {fault}") from fault
    return converse("Look up order 7 and charge for it.", tools)


run(main)
