"""A 429 counts as an unknown error, so a spent quota is retried and the message gives no advice.

https://github.com/Significant-Gravitas/AutoGPT/pull/11919
"""

import kit


def again(fault):
    return fault.transient or (kit.BUGGY and fault.status == 429)


def main():
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user("Write a slogan for a kettle.")])), again)
    except kit.Fault as fault:
        if fault.status != 429:
            raise
        if kit.BUGGY:
            raise kit.Fault("an unknown error came from the model call (code 429)") from fault
        raise kit.Fault(f"a rate limit or quota was reached, so check the plan or try later: {fault}") from fault


kit.run(main)
