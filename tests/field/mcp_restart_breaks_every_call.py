"""After the MCP server restarts, the client keeps sending its old session id, and every later call fails with 404."""

from kit import BUGGY, Mcp, converse, retry, run


class Client(Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        if BUGGY:
            return retry(lambda: self.exchange(method, params), again)
        return super().request(method, params, again)


def main():
    tools = Client().tools()
    prompts = ["Look up order 7 and charge the customer for it.", "Look up order 7 again and say where it stands."]
    first = converse(prompts[0], tools)
    second = converse(prompts[1], [tool for tool in tools if tool.name in Mcp.READ_ONLY])
    return f"{first}\n{second}"


run(main)
