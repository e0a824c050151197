"""The judge's reply is parsed with no validation, retry or fallback, so one malformed reply crashes the evaluation.

https://github.com/EntityProcess/agentv/issues/480
"""

import json
import sys

import kit

CASES = [("2 + 2", "4", "4"), ("The capital of France", "Paris", "It is Paris.")]


def validated(text):
    verdict = json.loads(text)
    if type(verdict["score"]) not in (int, float) or not isinstance(verdict["met"], bool):
        raise kit.Fault("the verdict has fields of the wrong type")
    return verdict


def judge(question, expected, given):
    prompt = f"Grade {given!r} as an answer to {question!r}. Reply in JSON with a number score and a boolean met."
    if kit.BUGGY:
        return json.loads(kit.ask(prompt)), "model"
    for _ in range(2):
        text = kit.ask(prompt)
        try:
            with kit.as_faults():
                return validated(text), "model"
        except kit.Fault as fault:
            print(f"warning: the judge's verdict is unusable: {fault}", file=sys.stderr)
    return {"score": float(expected in given), "met": expected in given}, "code, because the model judge failed"


def main():
    rows = []
    for case in CASES:
        verdict, source = judge(*case)
        rows.append(f"{case[0]}: score {verdict['score']}, met {verdict['met']} (judged by {source})")
    return "\n".join(rows)


kit.run(main)
