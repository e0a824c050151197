"""A pipeline's inner model calls leave retrying to a router, so with a plain endpoint they are never retried.

https://github.com/orq-ai/evaluatorq/pull/114
"""

import kit


def inner_call(prompt):
    def attempt():
        return kit.text_of(kit.chat_once([kit.user(prompt)]))

    if kit.BUGGY:
        return attempt()
    return kit.retry(attempt)


def main():
    question = inner_call("Write a hard question for a shop's support assistant.")
    answer = kit.ask(question)
    verdict = inner_call(f"Assess this answer to the question.\nQuestion: {question}\nAnswer: {answer}")
    return f"Answer: {answer}\nAssessment: {verdict}"


kit.run(main)
