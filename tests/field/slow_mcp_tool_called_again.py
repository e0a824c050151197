"""MCP calls have a short hard-coded timeout and are sent again when it passes, so a slow tool runs many times.

https://github.com/google/adk-java/issues/285
"""

import json
import os

import kit

CALL_TIMEOUT = kit.TIMEOUT if kit.BUGGY else float(os.environ.get("MCP_CALL_TIMEOUT", "3"))


def timed_out(fault):
    cause = fault.__cause__
    return isinstance(getattr(cause, "reason", cause), TimeoutError)


class Client(kit.Mcp):
    def post(self, message):
        if message["method"] != "tools/call":
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, CALL_TIMEOUT)

    def response(self, reply, wanted):
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return super().response(reply, wanted)
        for data in kit.events(reply, CALL_TIMEOUT):
            message = json.loads(data)
            if message.get("id") == wanted and "method" not in message:
                return message
        raise kit.Fault("the MCP server did not answer the request")

    def request(self, method, params, again=lambda fault: fault.transient):
        return super().request(method, params, lambda fault: again(fault) or (kit.BUGGY and timed_out(fault)))


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
