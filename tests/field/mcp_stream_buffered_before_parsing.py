"""The MCP client reads an event stream to its end before parsing it, so it cannot answer a server request sent midway
and times out.

https://github.com/laravel/mcp/pull/227
"""

import json

import kit


class Client(kit.Mcp):
    def response(self, reply, wanted):
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return super().response(reply, wanted)
        stream = kit.events(reply)
        if kit.BUGGY:
            stream = list(stream)
        for data in stream:
            message = json.loads(data)
            if "method" in message and "id" in message:
                self.answer(message)
            elif message.get("id") == wanted:
                return message
        raise kit.Fault("the MCP server did not answer the request")

    def answer(self, request):
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        outcome = {"result": {}} if request["method"] == "ping" else unknown
        kit.retry(lambda: self.post({"id": request["id"], **outcome}).close())


def main():
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
