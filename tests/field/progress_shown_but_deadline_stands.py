"""Progress is passed to the caller's callback but never extends the deadline, so a call that is advancing is timed out.

https://github.com/strands-agents/harness-sdk/pull/3450
"""

import json
import sys
import time

import kit

LONGEST_CALL = 15.0


def show_progress(params):
    print(f"progress: {params.get('progress')}/{params.get('total')}", file=sys.stderr)


def messages_in(reply):
    """Each message of a stream, and an empty one for every other line, so that the caller can watch its clock."""
    fields = []
    for line in kit.lines(reply):
        data = ""
        if line.startswith("data:"):
            fields.append(line[5:])
        elif not line:
            data = "\n".join(fields).strip()
            fields = []
        yield json.loads(data or "{}")


class Client(kit.Mcp):
    def post(self, message):
        if message["method"] == "tools/call":
            params = {**message["params"], "_meta": {"progressToken": message["id"]}}
            message = {**message, "params": params}
        return super().post(message)

    def response(self, reply, wanted):
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return super().response(reply, wanted)
        limit = time.monotonic() + LONGEST_CALL
        deadline = time.monotonic() + kit.TIMEOUT
        for message in messages_in(reply):
            if message.get("id") == wanted and "method" not in message:
                return message
            if message.get("method") == "notifications/progress":
                show_progress(message["params"])
                if not kit.BUGGY and message["params"].get("progressToken") == wanted:
                    deadline = min(limit, time.monotonic() + kit.TIMEOUT)
            if time.monotonic() > deadline:
                raise kit.Fault("MCP error -32001: the request timed out")
        raise kit.Fault("the MCP server did not answer the request")


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
