"""One MCP response with an unknown id ends the receive loop, and with it every later request of the session.

https://github.com/langgenius/dify/pull/41499
"""

import json
import sys

import kit


class Session(kit.Mcp):
    crash = None

    def response(self, reply, wanted):
        streamed = "text/event-stream" in reply.headers.get("Content-Type", "")
        for data in kit.events(reply) if streamed else [kit.read_text(reply)]:
            if self.crash:
                break
            message = json.loads(data)
            if "method" in message:
                continue
            if message.get("id") == wanted:
                return message
            complaint = f"nothing is waiting for the id {message.get('id')!r}"
            if kit.BUGGY:
                self.crash = complaint
                break
            print(f"warning: {complaint}", file=sys.stderr)
        if self.crash:
            raise kit.Fault(f"the receive loop has stopped: {self.crash}", transient=False)
        raise kit.Fault("the MCP server did not answer the request")


def main():
    return kit.converse("Look up order 7 and charge for it.", Session().tools())


kit.run(main)
