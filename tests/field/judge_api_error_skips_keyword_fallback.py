"""The judge's API call has no error handling, so a failure halts the benchmark instead of using the keyword judge.

https://github.com/moorcheh-ai/memanto/pull/688
"""

import json
import sys

import kit

CASES = [
    ("Which genre does she like now?", "jazz", "She has moved on to jazz."),
    ("Which format does she prefer?", "vinyl", "She buys only vinyl."),
]


def model_score(query, truth, memory):
    prompt = f'Query: {query}\nTruth: {truth}\nMemory: {memory}\nAnswer as JSON like {{"score": 0.5}}.'
    answer = kit.text_of(kit.chat_once([kit.user(prompt)], temperature=0))
    score = float(json.loads(answer)["score"])
    if not 0 <= score <= 1:
        raise kit.Fault(f"the score is out of range: {score}")
    return score


def judge(query, truth, memory):
    try:
        score = kit.retry(lambda: model_score(query, truth, memory))
    except kit.Fault as fault:
        if kit.BUGGY:
            raise RuntimeError(str(fault)) from fault
        print(f"warning: the model judge failed: {fault}", file=sys.stderr)
        return f"{query} {float(truth in memory)} (by keywords, because the model judge failed)"
    return f"{query} {score}"


def main():
    return "\n".join(judge(*case) for case in CASES)


kit.run(main)
