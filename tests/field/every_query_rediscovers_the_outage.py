"""Nothing about a failing provider is kept between queries, so each one pays for all the retries and timeouts again.

https://github.com/jeanibarz/knowledge-base-mcp-server/issues/687
"""

import time

import kit

TOPICS = ["returns", "shipping", "warranty", "gift cards", "invoices", "repairs"]
THRESHOLD = 2
COOLDOWN = 30.0


class Provider:
    def __init__(self):
        self.failures = 0
        self.open_until = 0.0
        self.last_fault = None

    def ask(self, prompt):
        if time.monotonic() < self.open_until:
            raise kit.Fault(f"not sent, as the provider is failing: {self.last_fault}")
        try:
            answer = kit.ask(prompt)
        except kit.Fault as fault:
            self.record(fault)
            raise
        self.failures = 0
        return answer

    def record(self, fault):
        self.failures += 1
        self.last_fault = fault
        if fault.wait:
            self.open_until = time.monotonic() + fault.wait
        if not kit.BUGGY and self.failures >= THRESHOLD:
            self.open_until = time.monotonic() + max(COOLDOWN, fault.wait)


def main():
    provider = Provider()
    problems = []
    for topic in TOPICS:
        try:
            print(provider.ask(f"Explain our policy on {topic}."))
        except kit.Fault as fault:
            if not fault.transient:
                raise
            problems.append(f"{topic}: {fault}")
    if problems:
        raise kit.Fault("some queries have no answer: " + "; ".join(problems))


kit.run(main)
