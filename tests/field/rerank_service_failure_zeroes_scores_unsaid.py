"""A failure of the ranking service is swallowed without a log line, and the original order is returned with scores of
0.

https://github.com/mem0ai/mem0/issues/5716
"""

import json
import sys

import kit

QUERY = "red kettle"
MEMORIES = ("a blue kettle", "a red kettle")


def reranked():
    hits = json.loads(kit.search({"query": QUERY}))["hits"]
    if not isinstance(hits, list) or not any(memory in hits for memory in MEMORIES):
        raise kit.Fault("the service ranked none of the memories")
    return [{"memory": hit, "rerank_score": 1 / place} for place, hit in enumerate(hits, 1) if hit in MEMORIES]


def main():
    found = {}
    try:
        found["results"] = reranked()
    except kit.Fault as fault:
        found["results"] = [{"memory": memory, "rerank_score": 0.0} for memory in MEMORIES]
        if not kit.BUGGY:
            print(f"warning: reranking failed: {fault}", file=sys.stderr)
            found["warning"] = f"Reranking failed, so the order is the original one: {fault}"
    answer = kit.ask(f"Which memory best fits '{QUERY}'?\n{json.dumps(found)}")
    return "\n".join(filter(None, [answer, found.get("warning")]))


kit.run(main)
