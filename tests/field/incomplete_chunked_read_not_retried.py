"""A chunked stream that closes early is not recognised as a connection error, so it is shown raw and never retried.

https://github.com/AgentFlocks/flocks/pull/515
"""

import http.client

import kit


def retryable(fault):
    if kit.BUGGY and isinstance(fault.__cause__, http.client.IncompleteRead):
        return False
    return fault.transient


def main():
    messages = [kit.user("List the steps for tracking a parcel.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)), retryable)


kit.run(main)
