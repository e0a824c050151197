"""A failed model request kills the worker without ending the run, which shows no error and stays running for ever."""

import queue
import threading

from kit import BUGGY, Fault, ask, run

RECIPE = ("List three kinds of kettle.", "Pick the best of these:", "Write one line that sells this:")


def work(outbox):
    text = ""
    try:
        for step in RECIPE:
            text = ask(f"{step} {text}".strip())
    except Fault as fault:
        if BUGGY:
            raise
        outbox.put(("error", f"the run was stopped because a model request failed: {fault}"))
    else:
        outbox.put(("done", text))


def main():
    outbox = queue.Queue()
    threading.Thread(target=work, args=[outbox], daemon=True).start()
    state, text = outbox.get()
    if state == "error":
        raise Fault(text, transient=False)
    return text


run(main)
