"""A successful MCP result is rendered outside the error handling, so one without usable content crashes the agent.

https://github.com/HKUDS/nanobot/pull/4660
"""

import kit


class Client(kit.Mcp):
    def text(self, result):
        if not kit.BUGGY or result.get("isError"):
            return super().text(result)
        text = "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
        if not text.strip():
            raise kit.Fault("the tool returned nothing", transient=False)
        return text


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
