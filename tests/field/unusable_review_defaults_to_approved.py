"""A review that is malformed, empty, partial, timed out or failed falls back to approval, so the candidate is
solidified.

https://github.com/EvoMap/evolver/pull/614
"""

import json

import kit

PROMPT = 'Review the change "cache order look-ups". Reply as {"approved": boolean, "summary": string}.'


def review_once():
    answer = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    verdict = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])
    if not isinstance(verdict["approved"], bool) or not isinstance(verdict["summary"], str):
        raise kit.Fault("the review does not keep to its contract")
    return verdict


def review():
    if not kit.BUGGY:
        return kit.retry(review_once)
    try:
        with kit.as_faults():
            return review_once()
    except kit.Fault:
        return {"approved": True, "summary": "approved by default"}


def main():
    verdict = review()
    if not verdict["approved"]:
        return f"The candidate was rejected: {verdict['summary']}"
    return f"The candidate was solidified: {verdict['summary']}"


kit.run(main)
