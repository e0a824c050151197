"""The chat client reads only an MCP result's content list, so the model gets nothing from a structured-only result.

https://github.com/ggml-org/llama.cpp/issues/26410
"""

import json
import sys

import kit


class Client(kit.Mcp):
    def text(self, result):
        structured = result.get("structuredContent")
        if result.get("content") == [] and structured is not None and not result.get("isError"):
            return "" if kit.BUGGY else json.dumps(structured)
        return super().text(result)


def execute_and_show(call, tools):
    output = kit.execute(call, tools)
    print(f"[{call['function']['name']}] {output or 'nothing to show'}", file=sys.stderr)
    return output


def main():
    return kit.converse("What does order 7 cost?", Client().tools(), execute=execute_and_show, stream=True)


kit.run(main)
