"""A judge's reply that is not a number silently becomes a score of 0, as if the case itself were bad.

https://github.com/manthanguptaa/water/issues/57
"""

import kit

SCALE = 5
PROMPT = f"Score this answer from 0 to {SCALE}. Reply with the number only. Q: What is 2 + 2? A: 4"


def score():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    try:
        value = float(text)
    except ValueError:
        if kit.BUGGY:
            return 0.0
        raise kit.Fault(f"the judge gave no number: {text[:100]!r}") from None
    if not 0 <= value <= SCALE:
        raise kit.Fault(f"the judge's score is out of range: {value}")
    return value


def main():
    value = kit.retry(score)
    verdict = "passed" if value >= 3 else "did not pass"
    return f"score {value:g}/{SCALE}: the case {verdict}"


kit.run(main)
