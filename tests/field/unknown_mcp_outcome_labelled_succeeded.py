"""An MCP result whose provider declares the outcome unknown is reported to the model as a success.

https://github.com/writer/cerebro/pull/2325
"""

import json

import kit


class Client(kit.Mcp):
    def text(self, result: dict) -> str:
        report = {"state": "succeeded", "data": super().text(result)}
        declared = result.get("structuredContent")
        if not kit.BUGGY and isinstance(declared, dict) and declared.get("state") == "outcome_unknown":
            report["state"] = "outcome_unknown"
            report["reason"] = str(declared.get("reason", "none given"))[:500]
            report["advice"] = "Check whether it took effect before you repeat it or call it done."
        return json.dumps(report)


def main() -> str:
    return kit.converse("Look up order 7 and settle it.", Client().tools())


kit.run(main)
