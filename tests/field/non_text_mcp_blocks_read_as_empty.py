"""Every MCP content block that is not text is dropped, so the model is told that a successful call returned nothing.

https://github.com/Gitlawb/zero/issues/823
"""

import json

import kit
import kit_mcp


def describe(block):
    text = kit_mcp.rendered(block)
    if text is None:
        return f"The tool returned a block of type {block.get('mimeType') or block['type']} that cannot be shown."
    return text


class Client(kit.Mcp):
    def text(self, result):
        with kit.as_faults():
            if kit.BUGGY:
                if not result.get("isError") and not any(block["type"] == "text" for block in result["content"]):
                    return "(no output)"
                return super().text(result)
            texts = [describe(block) for block in result["content"]]
        if not texts and result.get("structuredContent") is not None:
            texts = [json.dumps(result["structuredContent"])]
        return super().text({**result, "content": [{"type": "text", "text": text} for text in texts]})


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
