"""The schema for Anthropic's stream leaves out the error event, so an overload is an uncaught validation error.

https://github.com/vercel/ai/issues/2453
"""

import json

import kit


class SchemaError(Exception):
    pass


def validated(stream):
    for data in stream:
        event = json.loads(data)
        if kit.BUGGY and event["type"] == "error":
            raise SchemaError(f"this value matches no known event: {data}")
        yield data


def attempt():
    reply = kit.anthropic_send([kit.user("Summarise our returns policy.")], stream=True)
    text, stop = kit.anthropic_assemble(validated(kit.events(reply)))
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(attempt)


kit.run(main)
