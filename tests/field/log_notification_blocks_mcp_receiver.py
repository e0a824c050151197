"""The MCP client hands each notification to a channel that nobody reads, so it hangs before it sees the response.

https://github.com/modelcontextprotocol/python-sdk/issues/192
"""

import json
import queue
import sys
import time

import kit


class Session(kit.Mcp):
    def __init__(self):
        self.incoming = queue.Queue()
        super().__init__()

    def notify(self, message):
        if kit.BUGGY:
            # An unbuffered channel: the sender waits until a consumer has taken the message.
            self.incoming.put(message)
            self.incoming.join()
        else:
            print(f"mcp: {message['method']}", file=sys.stderr)

    def response(self, reply, wanted):
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return super().response(reply, wanted)
        deadline = time.monotonic() + kit.TIMEOUT
        fields = []
        for line in kit.lines(reply):
            if line.startswith("data:"):
                fields.append(line[5:])
            elif not line:
                message = json.loads("\n".join(fields).strip() or "{}")
                fields = []
                if "method" in message and "id" not in message:
                    self.notify(message)
                elif "method" not in message and message.get("id") == wanted:
                    return message
            if time.monotonic() > deadline:
                raise kit.Fault("the MCP request timed out")
        raise kit.Fault("the MCP server did not answer the request")


def main():
    return kit.converse("Look up order 7 and charge for it.", Session().tools())


kit.run(main)
