"""The streaming provider backs off for a 429 but not for a 502, whose HTML page stops the flow at once.

https://github.com/vybestack/llxprt-code/issues/1180
"""

import kit


def deserves_backoff(fault):
    if kit.BUGGY and fault.status == 502:
        return False
    return fault.transient


def chat(messages, **options):
    try:
        return kit.retry(lambda: kit.chat_once(messages, **options), again=deserves_backoff)
    except kit.Fault as fault:
        raise kit.Fault(f"[API Error: {fault}]", transient=False) from fault


def main():
    return kit.converse("Find a lamp in the catalogue.", [kit.SEARCH], chat=chat, stream=True)


kit.run(main)
