"""A failed review call is only logged and leaves no suggestions, so the pull request is approved and the review called
a success.

https://github.com/kodustech/kodus-ai/issues/1568
"""

import json
import sys

import kit

DIFF = "- total = price\n+ total = price * quantity"


def review_once():
    answer = kit.text_of(kit.chat_once([kit.user(f'Review this diff. Reply as {{"suggestions": [...]}}.\n{DIFF}')]))
    suggestions = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])["suggestions"]
    if not isinstance(suggestions, list):
        raise kit.Fault("the suggestions are not a list")
    return suggestions


def main():
    try:
        suggestions = kit.retry(review_once)
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise kit.Fault(f"the review did not run, so nothing was approved: {fault}") from fault
        print(f"log: error generating the review comment: {fault}", file=sys.stderr)
        suggestions = []
    if suggestions:
        return "Review completed. Changes requested: " + "; ".join(map(str, suggestions))
    return "Review completed. No issues found: the pull request is approved."


kit.run(main)
