"""A failed retrieval is only written to the server's log, and the model answers plainly with nobody told of it.

https://github.com/sandialabs/atlas-ui-3/issues/844
"""

import kit

QUESTION = "Which lamps do we sell?"
SERVER_LOG = []


def answer_without_source(fault):
    SERVER_LOG.append(f"could not query the catalogue: {fault}")
    if kit.BUGGY:
        return kit.ask(QUESTION)
    notice = f"The catalogue search failed, so this answer does not draw on it: {fault}"
    answer = kit.ask(f"{notice}\nSay so in your first sentence.\n\n{QUESTION}")
    return f"Warning: {notice}\n{answer}"


def main():
    try:
        context = kit.search({"query": QUESTION})
    except kit.Fault as fault:
        return answer_without_source(fault)
    return kit.ask(f"Context: {context[:8000]}\n\n{QUESTION}")


kit.run(main)
