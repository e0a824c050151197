"""A failed agent's null result is wrapped with its label, passes the filter for failures and crashes the rollup.

https://github.com/laurigates/claude-plugins/pull/1924
"""

import kit

TOPICS = ("price", "safety", "design")


def agent(prompt: str) -> dict | None:
    """An agent's result, or None if the agent failed."""
    try:
        return {"review": kit.ask(prompt)}
    except kit.Fault as fault:
        print(f"An agent failed: {fault}")
        return None


def labelled(topic: str) -> dict:
    return {"label": topic, "result": agent(f"Review the {topic} of a red kettle.")}


def main() -> str:
    entries = [labelled(topic) for topic in TOPICS]
    finished = [entry for entry in entries if (entry if kit.BUGGY else entry["result"])]
    if not finished:
        raise kit.Fault("every agent failed", transient=False)
    lines = [f"{entry['label']}: {entry['result']['review']}" for entry in finished]
    missing = [f"{entry['label']}: no review, as the agent failed" for entry in entries if entry not in finished]
    return "\n".join(lines + missing)


kit.run(main)
