"""When a background sub-agent's stream fails, its turn just ends with no failure status, so the parent takes it for
finished.

https://github.com/github/copilot-cli/issues/4911
"""

import json
import threading
from dataclasses import dataclass

import kit
import kit_responses


@dataclass
class Task:
    prompt: str
    status: str = "running"
    result: str = ""


def stream_once(prompt):
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "error":
            kit.reject_error({"error": event})
        if event["type"] in ("response.completed", "response.failed", "response.incomplete"):
            return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream ended before the response did")


def work(task):
    try:
        task.result = kit.retry(lambda: stream_once(task.prompt))
    except kit.Fault as fault:
        if fault.status or not kit.BUGGY:
            task.result = str(fault)
            task.status = "failed"
            return
    task.status = "idle"


def main():
    task = Task("Survey the tests of this repository.")
    worker = threading.Thread(target=work, args=(task,))
    worker.start()
    worker.join()
    if task.status != "idle":
        raise kit.Fault(f"the background agent failed: {task.result}")
    return f"The background agent has finished its turn.\n{task.result}"


kit.run(main)
