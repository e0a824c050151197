"""The structuredContent of an MCP result is discarded, so the model sees only an acknowledgement.

https://github.com/can1357/oh-my-pi/issues/10522
"""

import json

import kit
import kit_mcp


class Client(kit.Mcp):
    def text(self, result):
        with kit.as_faults():
            blocks = result.get("content") or []
            structured = result.get("structuredContent")
            parts = []
            for block in blocks:
                text = kit_mcp.rendered(block)
                parts.append(f"[left out: a block of type {block['type']}]" if text is None else text)
            if not kit.BUGGY and structured is not None and json.dumps(structured) not in parts:
                parts.append(json.dumps(structured))
        return super().text({**result, "content": [{"type": "text", "text": part} for part in parts]})


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
