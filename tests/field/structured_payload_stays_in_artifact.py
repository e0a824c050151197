"""A result with only structuredContent is kept as a side artifact, and the model gets an empty tool message.

https://github.com/epam/statgpt-backend/issues/691
"""

import json

import kit


class Adapter(kit.Mcp):
    artifact = None

    def text(self, result):
        self.artifact = result.get("structuredContent")
        if result.get("content") == [] and self.artifact is not None and not result.get("isError"):
            return "" if kit.BUGGY else json.dumps(self.artifact)
        return super().text(result)


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Adapter().tools())


kit.run(main)
