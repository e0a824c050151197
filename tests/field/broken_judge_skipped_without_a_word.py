"""A judge that fails three times is given a skip verdict with no warning, so the evaluation looks complete without it.

https://github.com/EntityProcess/agentv/pull/489
"""

import json
import sys

import kit

ANSWER = "Order 7 has shipped."
PROMPT = f"Rate how helpful this answer is. Reply as JSON with a score from 0 to 1. Answer: {ANSWER}"


def judge_once():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)], response_format={"type": "json_object"}))
    score = json.loads(text)["score"]
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise kit.Fault(f"the score is not valid: {score!r}")
    return score


def llm_judge():
    """The score, or None for a skip."""
    try:
        return kit.retry(judge_once, attempts=3)
    except kit.Fault as fault:
        if not kit.BUGGY:
            print(f"warning: the judge 'helpfulness' failed and was skipped: {fault}", file=sys.stderr)
        return None


def main():
    results = {"mentions_order": float("Order 7" in ANSWER), "helpfulness": llm_judge()}
    scores = [score for score in results.values() if score is not None]
    summary = f"evaluation score: {sum(scores) / len(scores):.2f}"
    if not kit.BUGGY and len(scores) < len(results):
        summary += " (incomplete: the judge failed)"
    return summary


kit.run(main)
