"""Clients that come from the factory do not get the configured retries, so one 429 or 5xx ends the run.

https://github.com/CjiW/xbot/pull/475
"""

import kit


def with_retries(client):
    return lambda messages, **options: kit.retry(lambda: client(messages, **options))


def create_client(model):
    def client(messages, **options):
        return kit.chat_once(messages, model=model, **options)

    if kit.BUGGY:
        return client
    return with_retries(client)


def main():
    client = create_client("gpt-test")
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=client, stream=True)


kit.run(main)
