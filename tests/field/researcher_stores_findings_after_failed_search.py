"""After the search fails, the loop still lets the model store findings and conclude as though the search had worked.

https://github.com/RightNow-AI/openfang/issues/414
"""

import json

import kit

MEMORY = []
FAILURES = []


def web_search(arguments):
    try:
        result = kit.search(arguments)
        if not json.loads(result)["hits"]:
            raise kit.Fault("there were no results")
    except kit.Fault as fault:
        FAILURES.append(fault)
        raise
    return result


def memory_store(arguments):
    MEMORY.append(arguments["finding"])
    return "stored"


TOOLS = [
    kit.Tool("web_search", "Search for sources.", kit.schema(query="string"), web_search),
    kit.Tool("memory_store", "Remember a finding.", kit.schema(finding="string"), memory_store),
]


def execute(call, tools):
    result = kit.execute(call, tools)
    if FAILURES and not kit.BUGGY:
        raise kit.Fault(f"the research stopped, because the search failed: {FAILURES[-1]}", transient=False)
    return result


def main():
    conclusion = kit.converse("Research lamp prices and remember what you find.", TOOLS, execute=execute)
    return f"{conclusion}\nFindings stored: {len(MEMORY)}"


kit.run(main)
