"""A request that already retries is wrapped in the same retry helper again, so the attempts are squared.

https://github.com/frankbria/auto-author/issues/188
"""

import kit


def make_request(prompt):
    return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])))


def generate_table_of_contents(topic):
    prompt = f"Propose a table of contents for a book about {topic}."
    if kit.BUGGY:
        return kit.retry(lambda: make_request(prompt))
    return make_request(prompt)


def main():
    return generate_table_of_contents("keeping bees")


kit.run(main)
