"""The client lists prompts, resources and tools on connecting, and crashes if any listing gets a 4xx other than 404.

https://github.com/modelcontextprotocol/python-sdk/pull/1194
"""

import sys

import kit


class TransportError(Exception):
    """Raised in the transport's own task, where no caller can catch it."""


class Client(kit.Mcp):
    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if kit.BUGGY and method.endswith("/list") and 400 <= fault.status < 500 and fault.status != 404:
                raise TransportError(str(fault)) from fault
            raise

    def optional(self, kind):
        try:
            return self.request(f"{kind}/list", {}).get(kind, [])
        except kit.Fault as fault:
            if "-32601" not in str(fault):
                print(f"warning: could not list the server's {kind}: {fault}", file=sys.stderr)
            return []


def main():
    client = Client()
    group = {"prompts": client.optional("prompts"), "resources": client.optional("resources"), "tools": client.tools()}
    return kit.converse("Look up order 7 and charge for it.", group["tools"])


kit.run(main)
