"""The poller knows only the failed state as a bad ending, so it waits for ever on a run that has expired.

https://github.com/microsoft/semantic-kernel/issues/5449
"""

import os
import time

import kit

PENDING = ("queued", "in_progress")


def request(path, body=None):
    url = os.environ["OPENAI_BASE_URL"] + path
    run = kit.read_json(kit.send(url, body, {"Authorization": "Bearer test"}))
    kit.reject_error(run)
    if not run["status"]:
        raise kit.Fault("the run has no status")
    return run


def complete(prompt):
    run = request("/responses", {"model": "gpt-test", "input": prompt})
    deadline = time.monotonic() + kit.LONGEST_REPLY
    while (status := run["status"]) != "completed":
        if status == "failed" or (status not in PENDING and not kit.BUGGY):
            raise kit.Fault(f"the run ended as {status}", transient=status != "incomplete")
        if status in PENDING and time.monotonic() > deadline:
            raise kit.Fault("the run takes too long", transient=False)
        time.sleep(0.5)
        path = f"/responses/{run['id']}"
        run = kit.retry(lambda path=path: request(path))
    parts = [part for item in run["output"] if item["type"] == "message" for part in item["content"]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    if not text.strip():
        raise kit.Fault("the run gave no text")
    return text


def main():
    return kit.retry(lambda: complete("Write a slogan for a tea shop."))


kit.run(main)
