"""A planned step that hits its time or iteration limit returns a plain string, which is recorded as a success.

https://github.com/crewAIInc/crewAI/pull/6618
"""

import time

import kit

PLAN = (("Look up order 7.", kit.GET_ORDER), ("Search for kettles.", kit.SEARCH))
STEP_TIMEOUT = 5.0
STEP_ITERATIONS = 4


def execute_step(task: str, tool: kit.Tool) -> tuple[str, str]:
    """How the step ended, and its answer or else its last tool result."""
    messages = [kit.user(task)]
    partial = ""
    deadline = time.monotonic() + STEP_TIMEOUT
    for _ in range(STEP_ITERATIONS):
        if time.monotonic() > deadline:
            return "timed_out", partial
        message = kit.chat(messages, tools=[tool.offer()])
        if not message.get("tool_calls"):
            return "completed", message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            partial = kit.execute(call, [tool])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": partial})
    return "iteration_exhausted", partial


def main() -> str:
    results = []
    for task, tool in PLAN:
        outcome, text = execute_step(task, tool)
        if kit.BUGGY:
            outcome = "completed"
        if outcome != "completed":
            raise kit.Fault(f"the step {task!r} ended as {outcome}, with this partial result: {text}", transient=False)
        print(f"{task} [{outcome}]")
        results.append(f"{task} [{outcome}] {text}")
    return kit.ask("Write the final answer from these steps:\n" + "\n".join(results))


kit.run(main)
