"""When a slow model takes the agent past its time limit, the timeout is swallowed and the client waits for ever."""

import queue
import threading

from kit import BUGGY, GET_ORDER, Fault, converse, run

# As in the report, the limit on the run is a fifth of the timeout on one request.
RUN_LIMIT = 2.0
REQUEST_TIMEOUT = 10.0


def work(results):
    try:
        results.put(converse("Look up order 7.", [GET_ORDER], timeout=REQUEST_TIMEOUT))
    except Fault as fault:
        results.put(fault)


def serve(to_client):
    results = queue.Queue()
    threading.Thread(target=work, args=(results,), daemon=True).start()
    try:
        to_client.put(results.get(timeout=RUN_LIMIT))
    except queue.Empty:
        if not BUGGY:
            to_client.put(Fault(f"the agent timed out after {RUN_LIMIT:.0f} s", transient=False))


def main():
    to_client = queue.Queue()
    threading.Thread(target=serve, args=(to_client,), daemon=True).start()
    outcome = to_client.get()
    if isinstance(outcome, Fault):
        raise outcome
    return outcome


run(main)
