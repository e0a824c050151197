"""Stopping a session does not cancel its rate limit timer, which fires and carries the session on.

https://github.com/jason-merrell/grok-auto-retry/issues/14
"""

import sys
import threading
import time

import kit

USER_PATIENCE = 5.0


class Session:
    def __init__(self) -> None:
        self.stopped = threading.Event()
        self.user: threading.Timer | None = None

    def stop(self) -> None:
        print("Session stopped by the user.", file=sys.stderr)
        self.stopped.set()

    def show_rate_limit(self, seconds: float) -> None:
        """Tells the user, who presses Stop on tiring of the wait."""
        print(f"Rate limited; retrying in {seconds:.1f} s.", file=sys.stderr)
        if self.user is None:
            self.user = threading.Timer(USER_PATIENCE, self.stop)
            self.user.daemon = True
            self.user.start()

    def pause(self, fault: kit.Fault, attempt: int) -> None:
        if fault.status != 429 or fault.wait > kit.LONGEST_WAIT:
            kit.pause(fault, attempt)
            return
        seconds = max(fault.wait, kit.BACKOFF * 2**attempt)
        self.show_rate_limit(seconds)
        if kit.BUGGY:
            time.sleep(seconds)
        elif self.stopped.wait(seconds):
            raise kit.Fault(f"stopped while rate limited: {fault}", transient=False)


def generate() -> str:
    return kit.text_of(kit.chat_once([kit.user("Describe a short clip of a boiling kettle.")]))


def main() -> str:
    return kit.retry(generate, pause=Session().pause)


kit.run(main)
