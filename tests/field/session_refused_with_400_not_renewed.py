"""The MCP connector renews a lost session only after a 404, so a 400 for an invalid session leaves it dead.

https://github.com/liliMozi/openhanako/issues/1286
"""

import kit


class Connector(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        try:
            return super().request(method, params, again)
        except kit.Fault as fault:
            if kit.BUGGY or fault.status != 400 or "session" not in fault.body.lower():
                raise
        self.connect()
        return super().request(method, params, again)


def main():
    return kit.converse("Look up order 7 and charge its price.", Connector().tools())


kit.run(main)
