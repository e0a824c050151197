"""Only the content blocks of an MCP result are read, so data sent only as structuredContent never reaches the model.

https://github.com/nicobailon/pi-mcp-adapter/issues/113
"""

import json

import kit


class Adapter(kit.Mcp):
    def text(self, result):
        if result.get("content") == [] and not result.get("isError"):
            if kit.BUGGY:
                return "(the tool gave no output)"
            if result.get("structuredContent") is not None:
                return json.dumps(result["structuredContent"], ensure_ascii=False)
        return super().text(result)


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Adapter().tools())


kit.run(main)
