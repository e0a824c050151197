"""Only some kinds of MCP request are cancelled when they time out, so the server is never told of an abandoned read.

https://github.com/langchain4j/langchain4j/pull/6175
"""

import sys

import kit


def timed_out(fault):
    cause = fault.__cause__
    if isinstance(getattr(cause, "reason", cause), TimeoutError):
        return True
    return str(fault) in ("the stream stalled", "the reply stalled", "the reply never ends")


class Client(kit.Mcp):
    """The read-only lookup stands in for the report's resource read."""

    def cancel(self, request_id):
        params = {"requestId": request_id, "reason": "Timeout"}
        try:
            self.post({"method": "notifications/cancelled", "params": params}).close()
        except kit.Fault as fault:
            print(f"warning: could not cancel request {request_id}: {fault}", file=sys.stderr)

    def cancels(self, method, params):
        if kit.BUGGY and params.get("name") in self.READ_ONLY:
            return False
        return method != "initialize"

    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if timed_out(fault) and self.cancels(method, params):
                self.cancel(self.last_id)
            raise


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
