"""Timed-out waits for a subagent are never counted, so the model alternates waiting and listing without end.

https://github.com/tetsuo-ai/agenc-core/pull/2173
"""

import collections
import itertools
import json
import time

import kit

WAIT = 0.6
POLL = 0.3
LONGEST_STREAK = 3
REPEATS = 3
MOST_TURNS = 16


class Subagent:
    """A delegated check, whose state the shop reports."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.timeouts = 0

    def status(self) -> dict:
        return json.loads(kit.retry(lambda: kit.shop_once("/agents/1", expect=("state", "price"))))

    def listing(self, _: dict) -> str:
        age = round(time.monotonic() - self.started, 3)
        return json.dumps([{"agent": 1, "state": self.status()["state"], "age": age}])

    def wait(self, _: dict) -> str:
        deadline = time.monotonic() + WAIT
        while time.monotonic() < deadline:
            status = self.status()
            if status["state"] in ("done", "failed", "cancelled", "expired"):
                self.timeouts = 0
                return json.dumps(status)
            time.sleep(POLL)
        self.timeouts += 1
        if not kit.BUGGY and self.timeouts >= LONGEST_STREAK:
            raise kit.Fault(f"{self.timeouts} waits timed out. Do not wait again: say that the check is unfinished.")
        return json.dumps({"message": "Wait timed out.", "timed_out": True})


class Backstop:
    """Ends a run in which one call keeps failing, or in which the very same step comes several times in a row."""

    def __init__(self) -> None:
        self.steps: list[tuple[str, str]] = []
        self.failures: collections.Counter[str] = collections.Counter()

    def record(self, call: dict, result: str) -> None:
        signature = json.dumps(call["function"], sort_keys=True)
        step = (signature, result)
        self.steps.append(step)
        if result.startswith("Error:"):
            self.failures[signature] += 1
        if self.failures[signature] >= REPEATS or self.steps[-REPEATS:] == [step] * REPEATS:
            raise kit.Fault(f"the run makes no progress: {result}", transient=False)


def main() -> str:
    child = Subagent()
    backstop = Backstop()
    tools = [
        kit.Tool("wait_agent", "Wait for the subagent's result.", kit.schema(), child.wait),
        kit.Tool("list_agents", "List the subagents.", kit.schema(), child.listing),
    ]
    messages = [kit.user("A subagent is checking the price of order 7. Report its result.")]
    for _ in itertools.count() if kit.BUGGY else range(MOST_TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            result = kit.execute(call, tools)
            backstop.record(call, result)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {MOST_TURNS} turns", transient=False)


kit.run(main)
