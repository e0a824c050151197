"""The client makes one attempt, so a single 429, 5xx, drop or timeout aborts a benchmark and loses its results."""

from kit import BUGGY, GET_ORDER, SEARCH, chat_once, converse, retry, run

TASKS = (("Look up order 7.", [GET_ORDER]), ("Find a kettle.", [SEARCH]))


def again(fault):
    if BUGGY and (fault.status or str(fault).startswith(("the connection failed", "the reply was cut short"))):
        return False
    return fault.transient


def chat(messages, **options):
    return retry(lambda: chat_once(messages, **options), again)


def main():
    return "\n".join(converse(prompt, tools, chat=chat) for prompt, tools in TASKS)


run(main)
