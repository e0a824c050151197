"""The SSE parser takes CRLF for two line ends, so an MCP event is sent on before its later fields and is lost.

https://github.com/vercel/ai/pull/6200
"""

import json
import re
import time

from kit import BUGGY, TIMEOUT, Fault, Mcp, converse, is_keep_alive, pieces, run


def raw_events(reply):
    """The lines of each event, each with its line end."""
    rest, fields, after_return = "", [], False
    for piece in pieces(reply):
        text = piece.removeprefix("\n") if after_return else piece
        after_return = piece.endswith("\r")
        *parts, rest = re.split(r"(\r\n|\r|\n)", rest + text)
        for line, end in zip(parts[::2], parts[1::2], strict=True):
            if line:
                fields.append((line, end))
            else:
                yield fields
                fields = []
        yield []


def dispatched(fields):
    """The name and the data of what the parser makes of one event."""
    name = None if any(line.startswith("event:") for line, _ in fields) else "message"
    data = []
    for line, end in fields:
        key, _, value = line.partition(":")
        if key == "event":
            name = value.strip()
        elif key == "data":
            data.append(value.removeprefix(" "))
        if BUGGY and end == "\r\n" and data:
            yield name, "\n".join(data)
            data = []
    if data:
        yield name, "\n".join(data)


class Client(Mcp):
    def response(self, reply, wanted):
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return super().response(reply, wanted)
        deadline = time.monotonic() + TIMEOUT
        for fields in raw_events(reply):
            for name, data in dispatched(fields):
                if name == "message" and not is_keep_alive(data):
                    message = json.loads(data)
                    if message.get("id") == wanted and "method" not in message:
                        return message
                    deadline = time.monotonic() + TIMEOUT
            if time.monotonic() > deadline:
                break
        raise Fault("timed out waiting for the MCP server's answer")


def main():
    return converse("Look up order 7 and charge for it.", Client().tools())


run(main)
