"""Failed searches become nulls that are filtered out, and the report is written as a success even if none is left.

https://github.com/openai/openai-agents-js/issues/1544
"""

import sys

import kit

PLAN = ["lamp prices", "desk prices"]


def search(query):
    try:
        return kit.search({"query": query})[:4000]
    except kit.Fault as fault:
        if not kit.BUGGY:
            print(f"warning: the search for {query} failed: {fault}", file=sys.stderr)
        return None


def main():
    results = {query: search(query) for query in PLAN}
    evidence = [result for result in results.values() if result is not None]
    if not kit.BUGGY:
        if not evidence:
            raise kit.Fault("every search failed, so no report was written", transient=False)
        evidence += [f"Error: the search for {query} failed." for query in PLAN if results[query] is None]
    report = kit.ask("Write a short report on our prices from these results:\n" + "\n".join(evidence))
    return f"Report\n{report}"


kit.run(main)
