"""The MCP wrapper puts isError in the payload but always sets success, so the loop takes a failed tool for a good one.

https://github.com/mito-ds/mito/pull/2275
"""

import json

import kit


class Enveloped(kit.Mcp):
    def envelope(self, result):
        failed = bool(result.get("isError"))
        if not failed:
            super().text(result)
        payload = {
            "is_error": failed,
            "structured_content": result.get("structuredContent"),
            "content": result.get("content") or [],
        }
        return {"success": kit.BUGGY or not failed, "output": json.dumps(payload, ensure_ascii=False)}

    def text(self, result):
        outcome = self.envelope(result)
        if not outcome["success"]:
            raise kit.Fault(f"the tool failed: {outcome['output']}", transient=False)
        return f"The tool ran successfully. Output: {outcome['output']}"


def main():
    return kit.converse("Look up order 7 and charge for it.", Enveloped().tools())


kit.run(main)
