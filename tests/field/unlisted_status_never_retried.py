"""Only a short list of HTTP statuses is retried, so any other passing failure stops the agent at the first attempt."""

from kit import BUGGY, GET_ORDER, SEARCH, chat_once, converse, retry, run

RETRIED = (429, 500, 503, 529)


def again(fault):
    if BUGGY and fault.status and fault.status not in RETRIED:
        return False
    return fault.transient


def chat(messages, **options):
    return retry(lambda: chat_once(messages, **options), again)


def main():
    return converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], chat=chat, stream=True)


run(main)
