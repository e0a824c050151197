"""When the model call throws, the run is never moved to a final state, so whoever follows it waits for ever.

https://github.com/agynio/v1/pull/1108
"""

import sys
import threading

import kit


def invoke(run, ended):
    try:
        run["output"] = kit.ask("Summarise today's open orders.")
        run["status"] = "finished"
    except Exception as error:
        print(f"the model call failed: {error}", file=sys.stderr)
        if kit.BUGGY:
            return
        run.update(status="terminated", output=str(error))
    ended.set()


def main():
    run = {"status": "running"}
    ended = threading.Event()
    threading.Thread(target=invoke, args=(run, ended), daemon=True).start()
    ended.wait()
    if run["status"] != "finished":
        raise kit.Fault(f"the run was terminated: {run['output']}")
    return run["output"]


kit.run(main)
