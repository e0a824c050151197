"""Pending MCP requests are keyed by the id's text, so a response with a string id is taken for a numeric request's.

https://github.com/BaseIntelligence/bounty-challenge/issues/6313
"""

import json

import kit


def key_of(request_id):
    if kit.BUGGY:
        return str(request_id)
    return json.dumps(request_id)


class Transport(kit.Mcp):
    def response(self, reply, wanted):
        streamed = "text/event-stream" in reply.headers.get("Content-Type", "")
        for data in kit.events(reply) if streamed else [kit.read_text(reply)]:
            message = json.loads(data)
            if "method" not in message and key_of(message.get("id")) == key_of(wanted):
                return message
        raise kit.Fault("the MCP server did not answer the request")


def main():
    return kit.converse("Look up order 7 and charge for it.", Transport().tools())


kit.run(main)
