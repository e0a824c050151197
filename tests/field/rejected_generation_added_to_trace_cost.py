"""The input tokens of a request that ended in an error are added to the cost of the trace.

https://github.com/langfuse/langfuse/issues/1981
"""

import sys
from dataclasses import dataclass

import kit

PROMPT = "Write one sentence about the history of the kettle."
DOLLARS_PER_TOKEN = 0.00001


@dataclass
class Generation:
    tokens: int
    failed: bool = True

    def cost(self) -> float:
        if self.failed and not kit.BUGGY:
            return 0.0
        return self.tokens * DOLLARS_PER_TOKEN


def traced_call(trace: list[Generation]) -> str:
    generation = Generation(tokens=len(PROMPT.split()))
    trace.append(generation)
    reply = kit.openai_send([kit.user(PROMPT)])
    message, finish = kit.openai_whole(reply)
    generation.failed = False
    generation.tokens += len((message.get("content") or "").split())
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str:
    trace: list[Generation] = []
    try:
        return kit.retry(lambda: traced_call(trace))
    finally:
        cost = sum(generation.cost() for generation in trace)
        print(f"trace cost: ${cost:.5f}", file=sys.stderr)


kit.run(main)
