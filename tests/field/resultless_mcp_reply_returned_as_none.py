"""The MCP helper that fetches prompt material checks neither the result nor its list, so the caller crashes later on a
null.

https://github.com/langchain4j/langchain4j/issues/6366
"""

import kit


class Client(kit.Mcp):
    fetching = False

    def response(self, reply, wanted):
        message = super().response(reply, wanted)
        if kit.BUGGY and self.fetching and message.get("result") is None:
            message["result"] = {}
        return message

    def exchange(self, method, params):
        self.fetching = method == "tools/call"
        result = super().exchange(method, params)
        if self.fetching and not kit.BUGGY and not isinstance(result.get("content"), list):
            raise kit.Fault("the MCP server's result has no content")
        return result

    def material(self, order):
        """The text to put in the prompt."""
        result = self.request("tools/call", {"name": "get_order", "arguments": {"order": order}})
        return None if result.get("content") is None else self.text(result)


def main():
    material = Client().material(7)
    return kit.ask("Describe this order to its customer: " + material.strip())


kit.run(main)
