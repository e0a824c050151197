"""An HTTP rejection of the MCP handshake is reported as a stock phrase, without the status, the URL or the body.

https://github.com/NousResearch/hermes-agent/pull/114817
"""

import json

import kit


def is_rpc_error(body):
    try:
        return "jsonrpc" in json.loads(body)
    except (ValueError, TypeError):
        return False


class Client(kit.Mcp):
    def connect(self):
        try:
            super().connect()
        except kit.Fault as fault:
            if kit.BUGGY and fault.status and not is_rpc_error(fault.body):
                raise kit.Fault("cannot connect: the server replied with an error", transient=False) from None
            raise kit.Fault(f"cannot connect to {self.url}: {fault}", transient=False) from fault


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
