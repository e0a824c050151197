"""A half-open circuit breaker lets all waiting requests through instead of one probe, flooding a recovering provider.

https://github.com/llm4s/llm4s/pull/460
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import kit

PRODUCTS = ["kettle", "toaster", "blender", "teapot", "grinder", "whisk"]
THRESHOLD = 2
COOLDOWN = 1.0
FAILED_PROBES_ALLOWED = 3


class Breaker:
    """Callers wait while it is open, and all give up once it has opened too often in a row."""

    def __init__(self):
        self.changed = threading.Condition()
        self.failures = 0
        self.openings = 0
        self.open_until = 0.0
        self.probing = False
        self.last_fault = None

    def admit(self):
        """Waits for a turn, and says whether it is a probe."""
        with self.changed:
            while True:
                if self.openings > FAILED_PROBES_ALLOWED:
                    raise kit.Fault(f"the provider is down: {self.last_fault}", transient=False)
                if self.failures < THRESHOLD:
                    return False
                cooled = time.monotonic() >= self.open_until
                if cooled and (kit.BUGGY or not self.probing):
                    self.probing = True
                    return True
                self.changed.wait(0.05)

    def record(self, probe, fault):
        with self.changed:
            if probe:
                self.probing = False
            if fault is None or not fault.transient:
                self.failures = 0
                self.openings = 0
                return
            self.failures += 1
            self.last_fault = fault
            if self.failures < THRESHOLD:
                return
            if time.monotonic() >= self.open_until:
                self.openings += 1
            wait = min(max(COOLDOWN, fault.wait), kit.LONGEST_WAIT)
            self.open_until = max(self.open_until, time.monotonic() + wait)

    def call(self, prompt):
        probe = self.admit()
        try:
            answer = kit.text_of(kit.chat_once([kit.user(prompt)]))
        except kit.Fault as fault:
            self.record(probe, fault)
            raise
        self.record(probe, None)
        return answer


def main():
    breaker = Breaker()

    def describe(product):
        return kit.retry(lambda: breaker.call(f"Describe our {product} in one line."))

    with ThreadPoolExecutor(len(PRODUCTS)) as pool:
        return "\n".join(pool.map(describe, PRODUCTS))


kit.run(main)
