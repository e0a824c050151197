"""When the selector picks no agents, the workflow never completes.

https://github.com/akka/akka-sdk/pull/602
"""

import json
import threading

import kit

AGENTS = ("weather", "activity")
QUERY = "What should I do outdoors today?"


def select() -> list[str]:
    prompt = f'Which of {AGENTS} can answer "{QUERY}"? Reply only with JSON: {{"agents": [names]}}'
    text = kit.text_of(kit.chat_once([kit.user(prompt)]))
    selection = json.loads(text[text.index("{") : text.rindex("}") + 1])["agents"]
    if not isinstance(selection, list) or any(name not in AGENTS for name in selection):
        raise kit.Fault(f"the selection is not a list of known agents: {selection}")
    return list(dict.fromkeys(selection))


def main() -> str:
    selection = kit.retry(select)
    if not kit.BUGGY and not selection:
        raise kit.Fault("no agent is able to answer the query", transient=False)
    completed = threading.Event()
    answers = []
    for name in selection:
        answers.append(kit.ask(f"You are the {name} agent. {QUERY}"))
        if name == selection[-1]:
            completed.set()
    completed.wait()
    return "\n".join(answers)


kit.run(main)
