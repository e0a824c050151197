"""The client has no handler for a ping from the MCP server, and answers it with an error.

https://github.com/modelcontextprotocol/csharp-sdk/issues/1390
"""

import json

import kit


class Client(kit.Mcp):
    def serve(self, request):
        if request["method"] == "ping" and not kit.BUGGY:
            outcome = {"result": {}}
        else:
            outcome = {"error": {"code": -32601, "message": f"no handler for {request['method']}"}}
        kit.retry(lambda: self.post({"id": request["id"], **outcome}).close())

    def response(self, reply, wanted):
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return super().response(reply, wanted)
        for data in kit.events(reply):
            message = json.loads(data)
            if "method" in message and "id" in message:
                self.serve(message)
            elif message.get("id") == wanted:
                return message
        raise kit.Fault("the MCP server did not answer the request")


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
