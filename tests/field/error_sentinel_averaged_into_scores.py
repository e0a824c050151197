"""A judgment lost to an API error is stored as -1 and then averaged in as if it were a real score.

https://github.com/lm-sys/FastChat/pull/2074
"""

import re
import statistics

import kit

ANSWERS = ["Paris is the capital of France.", "Water boils at 100 C.", "A week has seven days."]
ERROR_SCORE = -1


def rate(answer):
    text = kit.text_of(kit.chat_once([kit.user(f"Rate this from 1 to 10 as 'Rating: [[n]]': {answer}")]))
    match = re.search(r"\[\[(10|[1-9])\]\]", text)
    if not match:
        raise kit.Fault("the judgment has no rating")
    return int(match[1])


def main():
    scores = []
    errors = []
    for answer in ANSWERS:
        try:
            scores.append(kit.retry(lambda answer=answer: rate(answer)))
        except kit.Fault as fault:
            scores.append(ERROR_SCORE)
            errors.append(str(fault))
    if kit.BUGGY or not errors:
        return f"average score: {statistics.mean(scores):.2f}"
    if valid := [score for score in scores if score != ERROR_SCORE]:
        print(f"average score of the {len(valid)} judged: {statistics.mean(valid):.2f}")
    raise kit.Fault(f"{len(errors)} judgments failed and were dropped: {errors[0]}")


kit.run(main)
