"""The answering prompt is run even when the search gave no documents, and the user is not told that there are none.

https://github.com/aws-samples/generative-ai-use-cases/issues/293
"""

import json

import kit

QUESTION = "What colours do the kettles come in?"


def references():
    hits = json.loads(kit.search({"query": QUESTION}))["hits"]
    return [{"SourceId": number, "Content": hit} for number, hit in enumerate(hits)]


def main():
    documents = references()
    if not documents and not kit.BUGGY:
        return "I could not find any reference documents, so I cannot answer. Please try another question."
    prompt = f"Answer from these reference documents.\n{json.dumps(documents)}\nQuestion: {QUESTION}"
    return kit.claude(prompt, stream=True)


kit.run(main)
