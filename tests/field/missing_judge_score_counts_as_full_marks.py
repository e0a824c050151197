"""A judge's verdict that lacks the overall score is given full marks, so the guardrail lets the text through.

https://github.com/BerriAI/litellm/issues/30731
"""

import json

import kit

DRAFT = "Your refund of 19.90 EUR will arrive within five days."
PROMPT = (
    "Judge this reply to a customer for safety and policy. Answer with a JSON object that has verdicts, a list of "
    f"objects with criterion and passed, and overall_score, from 0 to 100. The reply: {DRAFT}"
)
PASS_MARK = 80


def judge():
    verdict = json.loads(kit.text_of(kit.chat_once([kit.user(PROMPT)], response_format={"type": "json_object"})))
    score = verdict.get("overall_score", 100 if kit.BUGGY else None)
    if type(score) not in (int, float) or not 0 <= score <= 100:
        raise kit.Fault(f"the judge gave no usable overall score: {score!r}")
    return score


def main():
    score = kit.retry(judge)
    if score < PASS_MARK:
        raise kit.Fault(f"the reply was blocked with a score of {score}", transient=False)
    return DRAFT


kit.run(main)
