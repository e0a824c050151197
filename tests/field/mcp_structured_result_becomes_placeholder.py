"""An MCP result whose data is only in structuredContent reaches the model as a placeholder for an empty result.

https://github.com/nicobailon/pi-mcp-adapter/pull/146
"""

import json

import kit


class Adapter(kit.Mcp):
    def text(self, result):
        if result.get("content") == [] and not result.get("isError"):
            if kit.BUGGY:
                return "(no result)"
            if result.get("structuredContent") is not None:
                return json.dumps(result["structuredContent"])
        return super().text(result)


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Adapter().tools())


kit.run(main)
