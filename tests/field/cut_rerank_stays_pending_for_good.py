"""The rerank worker throws on cut-off or incomplete JSON and stores nothing, so the reader is told that the order is
pending for ever.

https://github.com/raj-makhija/quadzero-scout/issues/338
"""

import json
import re
import sys
import threading
import time

import kit

CANDIDATES = {"a": "Java developer", "b": "Python developer", "c": "Data analyst"}
PROMPT = f'Score these for a Python role, as a JSON list of {{"id", "score"}}: {json.dumps(CANDIDATES)}'


def complete():
    """The model's text, even if it stopped at the token limit."""
    message, finish = kit.openai_whole(kit.openai_send([kit.user(PROMPT)]))
    if finish == "length":
        return message["content"] or ""
    return kit.text_of(kit.openai_checked(message, finish))


def strict_scores(text):
    scores = {entry["id"]: float(entry["score"]) for entry in json.loads(text)}
    if set(scores) != set(CANDIDATES):
        raise ValueError("the model left out a candidate")
    return scores


def well_formed_scores(text):
    scores = {}
    for fragment in re.findall(r"\{[^{}]*\}", text):
        try:
            entry = json.loads(fragment)
            if entry["id"] in CANDIDATES:
                scores[entry["id"]] = float(entry["score"])
        except (ValueError, KeyError, TypeError):
            continue
    if not scores:
        raise kit.Fault("the reply holds no usable score")
    return scores


def worker(store):
    try:
        if kit.BUGGY:
            store["scores"] = strict_scores(kit.retry(complete))
        else:
            store["scores"] = kit.retry(lambda: well_formed_scores(complete()))
    except (kit.Fault, ValueError, KeyError, TypeError) as error:
        print(f"rerank worker: {error}", file=sys.stderr)
        if not kit.BUGGY:
            store["error"] = error


def main():
    store = {}
    threading.Thread(target=worker, args=(store,), daemon=True).start()
    while not store:
        time.sleep(0.1)
    if "error" in store:
        raise kit.Fault(f"the candidates could not be reranked: {store['error']}")
    scores = store["scores"]
    ranked = iter(sorted(scores, key=scores.get, reverse=True))
    order = [next(ranked) if key in scores else key for key in CANDIDATES]
    answer = "Order: " + ", ".join(CANDIDATES[key] for key in order)
    if len(scores) < len(CANDIDATES):
        answer += "\nWarning: the model's reply was incomplete, so some candidates were not reranked."
    return answer


kit.run(main)
