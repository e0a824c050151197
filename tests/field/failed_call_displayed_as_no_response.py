"""The error of a failed model call is stored as an empty object and its message is never displayed, so the run shows
only that there was no response.

https://github.com/agynio/v1/issues/1107
"""

import sys

import kit


def call_model():
    try:
        return {"status": "success", "response": kit.ask("Draft a reminder about an unpaid invoice.")}
    except kit.Fault as fault:
        raw = {} if kit.BUGGY else {"name": type(fault).__name__, "message": str(fault)}
        return {"status": "error", "raw": raw}


def output_of(event):
    return event.get("response") or event["raw"].get("message") or "No response"


def main():
    event = call_model()
    if event["status"] == "error":
        sys.exit(f"Output of the model call: {output_of(event)}")
    return output_of(event)


kit.run(main)
