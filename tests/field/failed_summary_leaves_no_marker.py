"""A failed or empty summary stores no marker, so the sweeper takes the recording for new and redoes it endlessly.

https://github.com/twentyhq/twenty/pull/22405
"""

import time

import kit

SWEEP_INTERVAL = 1.0


def summarise(recording):
    try:
        recording["summary"] = kit.ask(f"Summarise this call: {recording['transcript']}")
    except kit.Fault as fault:
        if not kit.BUGGY:
            recording.update(summary=None, failure=str(fault))


def main():
    recording = {"transcript": "Ada asked where order 7 is. Ben promised to send the tracking number."}
    summarise(recording)
    while "summary" not in recording:
        time.sleep(SWEEP_INTERVAL)
        summarise(recording)
    if recording["summary"] is None:
        raise kit.Fault(f"the recording could not be summarised: {recording['failure']}")
    return recording["summary"]


kit.run(main)
