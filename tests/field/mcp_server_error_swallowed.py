"""Once connected, the MCP transport swallows a 5xx, and the caller waits for ever for a response.

https://github.com/modelcontextprotocol/python-sdk/issues/1010
"""

import queue

import kit


class Client(kit.Mcp):
    def exchange(self, method, params):
        inbox = queue.SimpleQueue()
        try:
            inbox.put(super().exchange(method, params))
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status >= 500 and method != "initialize"):
                raise
        return inbox.get()


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
