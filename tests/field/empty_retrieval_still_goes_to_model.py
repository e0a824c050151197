"""The retriever's result is never checked for being empty, so the model answers from no context as if it were grounded.

https://github.com/neo4j/neo4j-graphrag-python/issues/316
"""

import json

import kit

QUESTION = "Which kettles do you sell?"


def main():
    items = json.loads(kit.search({"query": QUESTION}))["hits"]
    if not items and not kit.BUGGY:
        raise kit.Fault("the search found no context, so the question cannot be answered", transient=False)
    context = "\n".join(str(item) for item in items)
    return kit.ask(f"Context:\n{context}\n\nQuestion:\n{QUESTION}\n\nAnswer:")


kit.run(main)
