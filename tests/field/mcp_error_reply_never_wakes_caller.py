"""Only a result completes a pending MCP tool call, so an error response leaves the caller blocked.

https://github.com/quarkiverse/quarkus-langchain4j/issues/1477
"""

import queue

import kit


class Client(kit.Mcp):
    def exchange(self, method, params):
        self.method = method
        return super().exchange(method, params)

    def response(self, reply, wanted):
        pending = queue.SimpleQueue()
        message = super().response(reply, wanted)
        if not (kit.BUGGY and self.method == "tools/call" and message.get("error")):
            pending.put(message)
        return pending.get()


def main():
    return kit.converse("Tell me the state of order 7, then take payment for it.", Client().tools())


kit.run(main)
