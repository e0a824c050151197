"""Traffic for scenarios on a running server, and ways to wait for their reports."""

import contextlib
import threading
import time
import uuid

from fleet import ask
from harness import eventually

TWO_PROXIES = [{"name": "p", "upstream": "mock"}, {"name": "q", "upstream": "mock"}]


def status_for(server, agent="red", proxy="p"):
    """Sends a request that is no retry of any other."""
    return ask(server, uuid.uuid4().hex, {"x-agent-id": agent}, proxy).status


@contextlib.contextmanager
def traffic(*servers, agent="red", proxy="p", pause=0.02):
    """Gives a list that fills with the statuses of a steady stream of requests to each server."""
    statuses, done = [], threading.Event()

    def send(server):
        while not done.wait(pause):
            statuses.append(status_for(server, agent, proxy))

    senders = [threading.Thread(target=send, args=[server]) for server in servers]
    for sender in senders:
        sender.start()
    try:
        yield statuses
    finally:
        done.set()
        for sender in senders:
            sender.join()


@contextlib.contextmanager
def hung_requests(server, count):
    def send():
        with contextlib.suppress(OSError):
            status_for(server)

    senders = [threading.Thread(target=send) for _ in range(count)]
    for sender in senders:
        sender.start()
    try:
        yield
    finally:
        server.api("/reset", "POST")
        for sender in senders:
            sender.join()


def begin(server, scope=None, **scenario):
    server.api("/scenarios", "POST", {"name": "day", **scenario})
    return server.api("/scenarios/day/start", "POST", scope)


def report_when(server, *states):
    def report():
        found = server.api("/scenarios/day").get("report")
        return found and found["state"] in states and found

    return eventually(report, f"a report that is {states}")


def stays(probe, seconds=1):
    """Gives the value of `probe`, once it has been seen not to change."""
    first, deadline = probe(), time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert probe() == first
        time.sleep(0.05)
    return first


def story(server, *actions):
    """The audit trail's entries with these actions, or all, as (caller, action, target)."""
    entries = [each for each in server.api("/audit") if not actions or each["action"] in actions]
    return [(each["caller"]["name"], each["action"], each["target"]) for each in entries]
