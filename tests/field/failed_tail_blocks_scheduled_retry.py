"""The retry silently fails to remove the failed turn, which has changed since it was noted, so no new request is ever
sent.

https://github.com/can1357/oh-my-pi/issues/4070
"""

import time

import kit


def record_failure(history, fault):
    """Adds the failed turn, which a hook then stamps, and returns the turn as it was first noted."""
    turn = {"role": "assistant", "content": "", "error": str(fault)}
    history.append({**turn, "ended": time.time()})
    return turn


def remove_failure(history, turn):
    matches = history[-1] == turn if kit.BUGGY else history[-1].get("error") == turn["error"]
    if matches:
        history.pop()


def main():
    history = [kit.user("Draft a note about a delayed parcel.")]
    for attempt in range(kit.ATTEMPTS):
        if history[-1]["role"] == "assistant":
            return None  # There is nothing to continue from after an assistant turn.
        try:
            return kit.text_of(kit.chat_once(history, stream=True))
        except kit.Fault as fault:
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise
            remove_failure(history, record_failure(history, fault))
            kit.pause(fault, attempt)


kit.run(main)
