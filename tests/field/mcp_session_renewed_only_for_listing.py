"""The MCP error for an invalid session starts a new session when listing tools, but not when calling one.

https://github.com/lobehub/lobehub/pull/15875
"""

import kit


def session_is_invalid(fault):
    return "no valid session" in str(fault).lower()


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        may_renew = method == "tools/list" or not kit.BUGGY
        try:
            return super().request(method, params, again)
        except kit.Fault as fault:
            if not may_renew or not session_is_invalid(fault):
                raise
        self.connect()
        return super().request(method, params, again)


def main():
    return kit.converse("Look up order 3 and charge for it.", Client().tools())


kit.run(main)
