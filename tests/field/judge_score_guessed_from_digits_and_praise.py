"""The judge's score is the first number in its text, or else is guessed from keywords, or else is silently 0.5.

https://github.com/OpenAgentHQ/openagent-eval/pull/214
"""

import json
import re

import kit

PROMPT = 'Rate how relevant "Paris" is to "What is the capital of France?". Reply as {"score": <0.0-1.0>}.'
KEYWORDS = {"excellent": 0.9, "good": 0.7, "poor": 0.2}


def guessed_score(text):
    if number := re.search(r"\d+(?:\.\d+)?", text):
        return min(float(number[0]), 1.0)
    for word, score in KEYWORDS.items():
        if word in text.lower():
            return score
    return 0.5


def checked_score(verdict):
    score = verdict["score"]
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise kit.Fault(f"the judge gave no usable score: {score!r}")
    return score


def whole_json(text):
    return json.loads(text.strip().removeprefix("```json").strip("`"))


def judge():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    if kit.BUGGY:
        return guessed_score(text)
    return checked_score(whole_json(text))


def main():
    return f"Relevance: {kit.retry(judge)}"


kit.run(main)
