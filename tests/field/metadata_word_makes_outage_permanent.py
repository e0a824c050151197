"""The retry classifier scans the whole error for the word credential, so gateway metadata makes an outage look
permanent.

https://github.com/getsentry/junior/pull/904
"""

import kit


def retryable(fault):
    if kit.BUGGY and "credential" in fault.body.lower():
        return False
    return fault.transient


def main():
    messages = [kit.user("Write a short status update for the support channel.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), retryable)


kit.run(main)
