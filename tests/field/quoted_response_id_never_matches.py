"""Pending MCP requests are keyed by integer, so a response whose id is a string is dropped and the caller times out.

https://github.com/modelcontextprotocol/python-sdk/pull/1720
"""

import json
import time

import kit

READ_TIMEOUT = 10.0


def key_of(message):
    given = message.get("id")
    if not kit.BUGGY and isinstance(given, str) and given.isdecimal():
        return int(given)
    return given


class Session(kit.Mcp):
    def response(self, reply, wanted):
        streamed = "text/event-stream" in reply.headers.get("Content-Type", "")
        for data in kit.events(reply) if streamed else [kit.read_text(reply)]:
            message = json.loads(data)
            if "method" in message:
                continue
            if key_of(message) == wanted:
                return message
            if message.get("id") == str(wanted):
                # The answer has been dropped, so nothing wakes the caller.
                time.sleep(READ_TIMEOUT)
                raise kit.Fault("timed out while waiting for the MCP response", transient=False)
        raise kit.Fault("the MCP server did not answer the request")


def main():
    return kit.converse("Look up order 7 and charge for it.", Session().tools())


kit.run(main)
