"""One step at which the model writes prose and calls no tool puts the graph in error, and no report is written.

https://github.com/browser-use/web-ui/issues/571
"""

import sys

import kit

STEPS = ["Find lamps in the catalogue.", "Find desks in the catalogue."]
NUDGES = 0 if kit.BUGGY else 2


def research(step):
    """The results of a step's tool calls, or None if the model made none."""
    messages = [kit.user(step)]
    for _ in range(1 + NUDGES):
        message = kit.chat(messages, tools=[kit.SEARCH.offer()])
        if calls := message.get("tool_calls"):
            return carry_out(calls)
        messages.append(message)
        messages.append(kit.user("Please call the search tool for this step."))
    return None


def carry_out(calls):
    results = [kit.execute(call, [kit.SEARCH]) for call in calls]
    for result in results:
        if result.startswith("Error:"):
            print(f"warning: a search failed: {result}", file=sys.stderr)
    return "\n".join(results)


def main():
    findings = []
    for number, step in enumerate(STEPS, 1):
        result = research(step)
        if result is None:
            print(f"warning: the model called no tool for step {number}", file=sys.stderr)
            if kit.BUGGY:
                raise kit.Fault("the graph completed with an error", transient=False)
            result = "Error: this step was not researched."
        findings.append(f"{step}\n{result}")
    return kit.ask("Write a report on these findings, and name any gaps:\n" + "\n".join(findings))


kit.run(main)
