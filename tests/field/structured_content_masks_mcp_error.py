"""Structured content wins even when isError is set, so the model sees a successful-looking payload and not the error.

https://github.com/openai/openai-agents-python/pull/4224
"""

import json

import kit


class Client(kit.Mcp):
    def text(self, result):
        if result.get("structuredContent") and (kit.BUGGY or not result.get("isError")):
            return json.dumps(result["structuredContent"])
        return super().text(result)


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
