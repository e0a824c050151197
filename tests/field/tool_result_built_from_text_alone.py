"""The MCP client builds its result from the text alone, so a result marked isError reaches the model as a success.

https://github.com/use-agent-os/agent-os/issues/1558
"""

from dataclasses import dataclass

import kit


@dataclass
class ToolResult:
    content: str
    is_error: bool = False


class Client(kit.Mcp):
    def parse(self, result):
        content = super().text({**result, "isError": False})
        if kit.BUGGY:
            return ToolResult(content)
        return ToolResult(content, bool(result.get("isError")))

    def text(self, result):
        parsed = self.parse(result)
        if parsed.is_error:
            raise kit.Fault(f"the tool failed: {parsed.content}", transient=False)
        return parsed.content


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
