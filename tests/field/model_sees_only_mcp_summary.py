"""Only content and isError are copied from an MCP result, so the model sees a summary and never the structured data.

https://github.com/MoonshotAI/kimi-code/issues/2554
"""

import json

import kit


class Client(kit.Mcp):
    def text(self, result):
        kept = {"content": result.get("content"), "isError": result.get("isError")}
        if not kit.BUGGY and result.get("structuredContent") is not None:
            block = {"type": "text", "text": json.dumps(result["structuredContent"])}
            with kit.as_faults():
                if block not in (kept["content"] or []):
                    kept["content"] = [*(kept["content"] or []), block]
        return super().text(kept)


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
