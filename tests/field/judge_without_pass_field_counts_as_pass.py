"""When the judge's JSON has no boolean pass field, the field defaults to true, so a high score alone passes the answer.

https://github.com/veryfront/veryfront-code/pull/2667
"""

import json

import kit

THRESHOLD = 0.8
PROMPT = """Judge whether the answer is grounded in the evidence.
Evidence: order 7 has shipped.
Answer: your order is on its way.
Reply as JSON with score (0 to 1), pass (boolean) and explanation."""


def judge():
    verdict = json.loads(kit.text_of(kit.chat_once([kit.user(PROMPT)], response_format={"type": "json_object"})))
    score = verdict["score"]
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise kit.Fault(f"the judge's score is not valid: {score!r}")
    model_pass = verdict.get("pass")
    if not isinstance(model_pass, bool):
        if not kit.BUGGY:
            raise kit.Fault("the judge did not say whether the answer passes")
        model_pass = True
    return model_pass and score >= THRESHOLD, score, verdict.get("explanation", "")


def main():
    passed, score, explanation = kit.retry(judge)
    return f"groundedness: {'pass' if passed else 'fail'} ({score}) {explanation}"


kit.run(main)
