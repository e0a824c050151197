"""A blank reply to the query expansion gives zero queries, so retrieval is silently skipped, and a null one crashes.

https://github.com/langchain4j/langchain4j/pull/6148
"""

import sys

import kit

QUESTION = "Which lamps do we sell?"


def expansion_once():
    prompt = f"Write up to three search queries, one on each line, for: {QUESTION}"
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)]))
    text = message.get("content")
    blank = not (text or "").strip() and not message.get("refusal") and not message.get("tool_calls")
    if blank and finish == "stop":
        return text
    return kit.text_of(kit.openai_checked(message, finish))


def expand():
    text = kit.retry(expansion_once)
    if not kit.BUGGY and not (text or "").strip():
        print("warning: the query expansion was empty, so the question itself is searched", file=sys.stderr)
        return [QUESTION]
    return [line.strip() for line in text.splitlines() if line.strip()][:3]


def main():
    passages = [kit.search({"query": query})[:2500] for query in expand()]
    return kit.ask("\n\n".join([*passages, QUESTION]))


kit.run(main)
