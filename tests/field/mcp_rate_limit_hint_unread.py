"""A rate-limited MCP call is retried on a local schedule, ignoring the wait given in the header or the error's data.

https://github.com/rowboatlabs/rowboat/pull/556
"""

import re

import kit


class Client(kit.Mcp):
    def response(self, reply, wanted):
        message = super().response(reply, wanted)
        error = message.get("error")
        if error and re.search(r"rate.?limit|too many requests", error["message"], re.IGNORECASE):
            data = error.get("data")
            wait = kit.retry_after({"retry-after": data.get("retryAfter")}) if isinstance(data, dict) else 0.0
            raise kit.Fault(f"MCP error {error['code']}: {error['message']}", status=429, wait=wait)
        return message

    def exchange(self, method, params):
        try:
            return super().exchange(method, params)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status == 429:
                fault.wait = 0.0
            raise


def main():
    tools = [tool for tool in Client().tools() if tool.name in Client.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server does not offer get_order")
    return kit.converse("Fetch order 7 and write a note about it.", tools)


kit.run(main)
