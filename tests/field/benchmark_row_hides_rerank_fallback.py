"""A failed rerank call is padded with zero scores, so a row in token order is reported as reranked by the model.

https://github.com/Hashevolution/James-RAG-Evol/pull/1123
"""

import json
import sys

import kit

QUERY = "kettle warranty"
TOKEN_ORDER = ("kettle colours", "kettle cleaning", "two years of cover")


def scores_once():
    prompt = f"Score each passage for '{QUERY}'. Answer with a JSON list of numbers.\n{json.dumps(TOKEN_ORDER)}"
    scores = json.loads(kit.text_of(kit.chat_once([kit.user(prompt)])))
    if not isinstance(scores, list) or len(scores) != len(TOKEN_ORDER):
        raise kit.Fault("the scores do not match the passages")
    return [float(score) for score in scores]


def main():
    row = {"query": QUERY, "mode": "llm-grounded"}
    try:
        scores = kit.retry(scores_once)
    except kit.Fault as fault:
        scores = [0.0] * len(TOKEN_ORDER)
        if not kit.BUGGY:
            print(f"warning: the rerank failed: {fault}", file=sys.stderr)
            row["mode"] = "token order, because the rerank failed"
            row["rerank_fallback"] = True
    pairs = sorted(zip(scores, TOKEN_ORDER, strict=False), key=lambda pair: -pair[0])
    row["ranking"] = [passage for _, passage in pairs]
    return json.dumps(row)


kit.run(main)
