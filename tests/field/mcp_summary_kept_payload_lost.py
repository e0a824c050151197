"""The client passes on an MCP result's short text summary and throws away the data in structuredContent.

https://github.com/usememos/memos/issues/6226
"""

import json

import kit


def repeats(block, structured):
    try:
        return json.loads(block["text"]) == structured
    except (ValueError, LookupError, TypeError):
        return False


class Client(kit.Mcp):
    def text(self, result):
        structured = result.get("structuredContent")
        with kit.as_faults():
            blocks = list(result.get("content") or [])
        if not kit.BUGGY and structured is not None and not any(repeats(each, structured) for each in blocks):
            blocks.append({"type": "text", "text": json.dumps(structured)})
        return super().text({**result, "content": blocks})


def main():
    return kit.converse("Give me the details of order 7.", Client().tools())


kit.run(main)
