"""A 400 that says the model does not exist has no recovery, so every request goes to that model and is lost."""

import sys

from kit import BUGGY, Fault, ask, run

MODELS = ["gpt-test", "gpt-test-mini"]
QUESTIONS = ("Suggest a kettle.", "Suggest a teapot.", "Suggest a mug.")


def answer(question):
    while True:
        try:
            return ask(question, model=MODELS[0])
        except Fault as fault:
            missing = fault.status in (400, 404) and "model_not_found" in fault.body
            if BUGGY or not missing or len(MODELS) == 1:
                raise
            print(f"warning: {MODELS.pop(0)} is not served, so {MODELS[0]} takes over", file=sys.stderr)


def main():
    failures = 0
    for question in QUESTIONS:
        try:
            print(answer(question))
        except Fault as fault:
            failures += 1
            print(f"error: {fault}", file=sys.stderr)
    if failures:
        raise Fault(f"{failures} of {len(QUESTIONS)} questions have no answer")


run(main)
