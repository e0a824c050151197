"""When an MCP response stream times out or drops before the answer, its reader quits and the caller waits for ever.

https://github.com/modelcontextprotocol/python-sdk/issues/1811
"""

import http.client
import threading

import kit


class Client(kit.Mcp):
    def response(self, reply: http.client.HTTPResponse, wanted: int) -> dict:
        try:
            return super().response(reply, wanted)
        except kit.Fault:
            if kit.BUGGY and reply.headers.get_content_type() == "text/event-stream":
                # The reader is gone, but the channel on which the caller waits is left open.
                threading.Event().wait()
            raise


def main() -> str:
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
