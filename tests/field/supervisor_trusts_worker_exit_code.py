"""The supervisor judges a run by the worker's exit code alone, so a turn that stopped on a provider error is recorded
as a success.

https://github.com/paperclipai/paperclip/issues/11309
"""

import kit


def worker(task):
    """The exit code and the last record. The worker settles normally even if its turn failed."""
    try:
        return 0, {"stop": "done", "text": kit.ask(task)}
    except kit.Fault as fault:
        return 0, {"stop": "error", "text": "", "reason": str(fault)}


def main():
    code, record = worker("Say what to do about a ticket on a lost parcel.")
    if code:
        raise kit.Fault(f"the worker exited with {code}")
    if not kit.BUGGY and record["stop"] == "error":
        raise kit.Fault(f"the run failed: {record['reason']}")
    return f"run succeeded\n{record['text']}"


kit.run(main)
