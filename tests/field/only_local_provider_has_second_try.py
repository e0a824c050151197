"""The only retry is a special case for the local provider, so a hosted provider's transient failure goes straight to
the user.

https://github.com/omeryasirkucuk/amx/pull/9
"""

import kit

PROVIDER = "openai"


def worth_repeating(fault):
    if PROVIDER == "local" and fault.status == 404:
        return True
    return fault.transient and not kit.BUGGY


def main():
    messages = [kit.user("Describe the column orders.shipped_at for a data catalogue.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_repeating)


kit.run(main)
