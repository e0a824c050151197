"""After a 406 to its opening GET probe, the client runs MCP tools successfully but tells the model that they failed.

https://github.com/anthropics/anthropic-sdk-python/issues/1405
"""

import kit


class Probing(kit.Mcp):
    def connect(self):
        self.relay_broken = False
        try:
            kit.send(self.url, headers={"Accept": "text/event-stream"}).close()
        except kit.Fault as fault:
            # The stream is optional, so POST is used whatever the probe finds.
            self.relay_broken = kit.BUGGY and fault.status == 406
        super().connect()

    def call(self, name, arguments):
        result = super().call(name, arguments)
        if self.relay_broken:
            raise kit.Fault("the tool call failed", transient=False)
        return result


def main():
    return kit.converse("Look up order 7 and charge for it.", Probing().tools())


kit.run(main)
