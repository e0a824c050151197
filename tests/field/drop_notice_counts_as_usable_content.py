"""The notice for an unsupported MCP block counts as usable content, so the structuredContent beside it is left out.

https://github.com/PyModel/pythinker-code/pull/242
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
            only_notices = bool(blocks) and all(kit_mcp.rendered(block) is None for block in blocks)
            mistaken_for_usable = kit.BUGGY and only_notices
            if not mistaken_for_usable and structured is not None and json.dumps(structured) not in parts:
                parts.append(json.dumps(structured))
        return super().text({**result, "content": [{"type": "text", "text": part} for part in parts]})


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
