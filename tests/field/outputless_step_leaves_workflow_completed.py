"""An agent step that produces nothing raises no error, so the workflow goes on and reports that it completed.

https://github.com/MervinPraison/PraisonAI/pull/4946
"""

import kit

STEPS = ("List the selling points of this product: {}", "Write a short advertisement from these points: {}")


def attempt(prompt: str) -> str | None:
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)]))
    produced = any(message.get(key) for key in ("content", "tool_calls", "refusal"))
    if kit.BUGGY and finish == "stop" and not produced:
        return None
    return kit.text_of(kit.openai_checked(message, finish))


def run_step(prompt: str) -> str | None:
    return kit.retry(lambda: attempt(prompt))


def main() -> str:
    output = "a red kettle"
    for step in STEPS:
        output = run_step(step.format(output))
    return f"Workflow completed.\n{output or ''}"


kit.run(main)
