"""The handler that supplies a fallback catches only API errors, so a reply that is not JSON crashes the pipeline.

https://github.com/OWASP/Nest/pull/4327
"""

import json

import kit

HANDLED = (kit.Fault,) if kit.BUGGY else (kit.Fault, json.JSONDecodeError)


def main():
    try:
        verdict = json.loads(kit.ask("Does this draft answer the question? Reply in JSON with the key feedback."))
        if not isinstance(verdict, dict) or not isinstance(verdict.get("feedback"), str):
            raise kit.Fault("the reply has no feedback")
    except HANDLED as error:
        raise kit.Fault(f"sorry, the draft could not be reviewed, so please try later ({error})") from None
    return verdict["feedback"]


kit.run(main)
