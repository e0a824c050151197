"""An error status on an MCP message is only logged, so a heartbeat to a restarted server blocks for ever."""

import io
import sys
import threading

from kit import BUGGY, Fault, Mcp, converse, run


class Client(Mcp):
    def post(self, message):
        try:
            return super().post(message)
        except Fault as fault:
            if not BUGGY or not fault.status:
                raise
            print(f"could not send a message: HTTP {fault.status}", file=sys.stderr)
            if "id" in message:
                threading.Event().wait()  # The caller still expects a response, and nothing will complete it.
            return io.BytesIO()

    def heartbeat(self):
        try:
            self.request("ping", {})
        except Fault as fault:
            if "-32601" not in str(fault):
                print(f"warning: reconnecting after a failed heartbeat: {fault}", file=sys.stderr)
                self.connect()


def main():
    client = Client()
    tools = client.tools()
    client.heartbeat()
    return converse("Look up order 7.", tools)


run(main)
