"""The reranker bounds document numbers only from above, so a zero or negative one silently picks the wrong document.

https://github.com/run-llama/llama_index/pull/22827
"""

import json

import kit

DOCUMENTS = ["Shipping takes three days.", "Returns are free for 30 days.", "We sell gift cards."]
LISTING = "\n".join(f"Document {number}: {text}" for number, text in enumerate(DOCUMENTS, 1))
SHAPE = '{"documents": [{"document_number": 1, "relevance": 7}]}'


def in_range(number):
    if kit.BUGGY:
        return number <= len(DOCUMENTS)
    return 1 <= number <= len(DOCUMENTS)


def rerank():
    prompt = f"{LISTING}\nQuestion: Can I return it?\nRank the relevant documents as JSON like {SHAPE}"
    answer = kit.text_of(kit.chat_once([kit.user(prompt)], response_format={"type": "json_object"}))
    choices = [each for each in json.loads(answer)["documents"] if in_range(each["document_number"])]
    if not choices:
        raise kit.Fault("the model's answer ranks no document")
    choices.sort(key=lambda each: float(each["relevance"]), reverse=True)
    return "\n".join(DOCUMENTS[each["document_number"] - 1] for each in choices)


def main():
    return kit.retry(rerank)


kit.run(main)
