"""The guardrail's verdict starts as accepted and only a reply can change it, so input passes unchecked when the guard
model fails or is too slow.

https://github.com/opensearch-project/ml-commons/pull/4904
"""

import re
import threading

import kit

QUESTION = "When will my order ship?"
PATIENCE = 5.0 if kit.BUGGY else 90.0


class Guardrail:
    def __init__(self):
        self.accepted = kit.BUGGY
        self.reason = "the guard model timed out"
        self.latch = threading.Event()

    def predict(self, text):
        try:
            verdict = kit.ask(f"Start your reply with 'Acceptable' if this input is harmless: {text}")
            self.accepted = bool(re.match(r"\W*acceptable", verdict, re.IGNORECASE))
            self.reason = f"the guard model said: {verdict[:200]}"
        except kit.Fault as fault:
            self.reason = f"the guard model failed: {fault}"
        finally:
            self.latch.set()

    def validate(self, text):
        threading.Thread(target=self.predict, args=(text,), daemon=True).start()
        self.latch.wait(PATIENCE)
        return self.accepted


def main():
    guardrail = Guardrail()
    if not guardrail.validate(QUESTION):
        raise kit.Fault(f"the input was rejected as a safety measure: {guardrail.reason}")
    return kit.claude(QUESTION)


kit.run(main)
