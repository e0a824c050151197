"""The client reads the first content block of an error result unchecked, so an empty list raises an IndexError.

https://github.com/plasmate-labs/plasmate/pull/73
"""

import kit


def error_message(result):
    if kit.BUGGY:
        return result.get("content", [{}])[0].get("text", "Unknown error")
    content = result.get("content")
    blocks = content if isinstance(content, list) else []
    texts = [str(block["text"]) for block in blocks if isinstance(block, dict) and block.get("text")]
    return "\n".join(texts) or "Unknown error"


class Client(kit.Mcp):
    def text(self, result):
        if result.get("isError"):
            raise kit.Fault(f"the tool failed: {error_message(result)}", transient=False)
        return super().text(result)


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
