"""Only the first content block of an MCP result reaches the model, and the others are lost without a word.

https://github.com/LostRuins/koboldcpp/issues/1953
"""

import kit


class FirstBlock(kit.Mcp):
    def text(self, result):
        with kit.as_faults():
            return super().text({**result, "content": result["content"][:1]})


def main():
    server = FirstBlock() if kit.BUGGY else kit.Mcp()
    tools = [tool for tool in server.tools() if tool.name in server.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server cannot look up orders")
    return kit.converse("Give me the state and price of order 7.", tools)


kit.run(main)
