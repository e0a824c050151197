"""After an HTTP 408 the reply stays marked as active work, so the stuck-session check skips recovery and the session
stalls for ever.

https://github.com/openclaw/openclaw/issues/77964
"""

import sys
import threading

import kit

CHECK_EVERY = 5.0


class Session:
    def __init__(self):
        self.lane_free = threading.Event()
        self.answer = None
        self.fault = None

    def worth_retrying(self, fault):
        if kit.BUGGY and fault.status == 408:
            return False
        return fault.transient

    def reply(self, prompt):
        try:
            self.answer = kit.retry(lambda: kit.claude_once(prompt, stream=True), self.worth_retrying)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status == 408:
                return
            self.fault = fault
        self.lane_free.set()


def main():
    session = Session()
    threading.Thread(target=session.reply, args=("Plan my afternoon.",), daemon=True).start()
    while not session.lane_free.wait(CHECK_EVERY):
        print("session check: a reply is active, so the lane is kept", file=sys.stderr)
    if session.fault:
        raise session.fault
    return session.answer


kit.run(main)
