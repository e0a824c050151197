"""A successful MCP result with an empty content list is reported to the model as a failure of the tool.

https://github.com/openai/openai-agents-python/issues/1035
"""

import json

import kit


class Client(kit.Mcp):
    def text(self, result):
        if result.get("isError") or result.get("content") != []:
            return super().text(result)
        if kit.BUGGY:
            raise kit.Fault("the tool could not be run", transient=False)
        if result.get("structuredContent") is not None:
            return json.dumps(result["structuredContent"])
        return "The tool ran and returned no content."


def main():
    return kit.converse("Look up order 3 and charge for it.", Client().tools())


kit.run(main)
