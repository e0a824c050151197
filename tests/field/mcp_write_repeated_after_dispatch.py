"""An MCP call with a side effect is repeated after a timeout or a dropped connection, though it may have run.

https://github.com/Lexus2016/hermes-agent-evolution/pull/1953
"""

import http.client

from kit import BUGGY, Fault, Mcp, converse, run


class Client(Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        if method != "tools/call" or params["name"] in self.READ_ONLY:
            return super().request(method, params, again)

        def lost(fault):
            return isinstance(fault.__cause__, OSError | http.client.HTTPException) or "cut short" in str(fault)

        try:
            return super().request(method, params, lambda fault: again(fault) or (BUGGY and lost(fault)))
        except Fault as fault:
            if BUGGY or not lost(fault):
                raise
            advice = "The call may have taken effect. Verify that before trying it again."
            raise Fault(f"{fault}. {advice}", transient=False) from fault


def main():
    return converse("Look up order 7 and charge for it.", Client().tools())


run(main)
