"""When the retrieval call fails and the model answers from memory, the user gets that answer with no sign that nothing
was retrieved.

https://github.com/NousResearch/hermes-agent/issues/8993
"""

import kit


def main():
    tools = [tool for tool in kit.Mcp().tools() if tool.name == "get_order"]
    if not tools:
        raise kit.Fault("the MCP server has no lookup tool")
    results = []

    def execute(call, tools):
        results.append(kit.execute(call, tools))
        return results[-1]

    answer = kit.converse("What do our records say about order 7?", tools, execute=execute)
    if not kit.BUGGY and results and all(result.startswith("Error:") for result in results):
        raise kit.Fault(f"nothing was retrieved, so the answer has no basis: {results[-1]}")
    return answer


kit.run(main)
