"""The judge's parser decodes an object at every brace and takes the last with a score, so a nested score replaces the
real grade.

https://github.com/grafana/agento11y/pull/453
"""

import contextlib
import json

import kit

PROMPT = 'Grade the answer "4" to "What is 2 + 2?". Reply as {"score": <0.0-1.0>, "explanation": <text>}.'


def checked_score(verdict):
    score = verdict["score"]
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise kit.Fault(f"the judge gave no usable score: {score!r}")
    return score


def whole_json(text):
    return json.loads(text.strip().removeprefix("```json").strip("`"))


def last_scored_object(text):
    found = []
    for start, character in enumerate(text):
        if character == "{":
            with contextlib.suppress(ValueError):
                found.append(json.JSONDecoder().raw_decode(text, start)[0])
    for candidate in reversed(found):
        if "score" in candidate:
            return candidate
    raise kit.Fault("the judge's reply has no object with a score")


def judge():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    verdict = last_scored_object(text) if kit.BUGGY else whole_json(text)
    score = checked_score(verdict)
    return {"score": score, "passed": score >= 0.5, "explanation": verdict.get("explanation", "")}


def main():
    return json.dumps(kit.retry(judge))


kit.run(main)
