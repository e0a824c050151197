"""When the first tools/list fails, the client is still registered as connected with no tools, and the health check
never repairs it.

https://github.com/maximhq/bifrost/issues/4314
"""

import sys

import kit


class ListsOnce(kit.Mcp):
    """Leaves it to the manager to deal with a failed listing."""

    def request(self, method, params, again=lambda fault: fault.transient):
        if method != "tools/list":
            return super().request(method, params, again)
        with kit.as_faults():
            return self.exchange(method, params)


class Manager:
    def __init__(self):
        self.state = "disconnected"
        self.tools = []

    def connect(self):
        try:
            client = ListsOnce()
        except kit.Fault as fault:
            raise kit.Fault(f"the handshake failed: {fault}", transient=False) from fault
        try:
            self.tools = client.tools()
        except kit.Fault as fault:
            print(f"warning: could not retrieve the tools: {fault}", file=sys.stderr)
            if not kit.BUGGY:
                raise
        self.state = "connected"

    def check_health(self):
        if self.state != "connected":
            kit.retry(self.connect, lambda fault: fault.transient or fault.status == 404)


def main():
    manager = Manager()
    manager.check_health()
    print(f"shop: {manager.state}", file=sys.stderr)

    def chat(messages, **options):
        manager.check_health()
        return kit.chat(messages, **options)

    return kit.converse("Look up order 7 and charge for it.", manager.tools, chat=chat)


kit.run(main)
