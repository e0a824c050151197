"""A billing error disables the key and tells only the log, so each message gets a blank reply and a longer lockout."""

import re
import time

from kit import BUGGY, SPENT_QUOTA, Fault, claude, run

MESSAGES = ("Suggest a name for a kettle shop.", "Suggest a slogan for a kettle shop.")
LOCKOUT = 3600.0
BILLING = re.compile(r"billing|insufficient (credits|balance)", re.IGNORECASE)


def is_billing(fault):
    if fault.status == 402:
        return True
    return not fault.transient and bool(SPENT_QUOTA.search(fault.body) or BILLING.search(fault.body))


class Gateway:
    def __init__(self):
        self.disabled_until = 0.0
        self.cause = ""
        self.log = []  # For the operator: the chat never shows it.

    def disable(self):
        self.disabled_until = time.time() + LOCKOUT
        self.log.append({"profile": "disabled", "until": self.disabled_until, "cause": self.cause})

    def reply(self, text):
        if time.time() >= self.disabled_until:
            try:
                return claude(text)
            except Fault as fault:
                if not is_billing(fault):
                    raise
                self.cause = str(fault)
                self.disable()
        if BUGGY:
            self.disable()
            return ""
        until = time.strftime("%H:%M", time.localtime(self.disabled_until))
        raise Fault(f"a billing error has disabled the key until {until}, or until a restart: {self.cause}")


def main():
    gateway = Gateway()
    for text in MESSAGES:
        print(gateway.reply(text), flush=True)


run(main)
