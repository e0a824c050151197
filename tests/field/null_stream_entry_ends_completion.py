"""The stream parser takes every entry for a chunk object, so a null entry throws and ends an otherwise valid
completion.

https://github.com/earendil-works/pi/pull/2466
"""

import json

import kit


def chunks(stream):
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        if not kit.BUGGY and not isinstance(chunk, dict):
            continue
        try:
            relevant = chunk.get("choices") or chunk.get("error")
        except AttributeError as error:
            raise kit.Fault(str(error), transient=False) from error
        if relevant:
            yield data


def attempt():
    reply = kit.openai_send([kit.user("Explain how to return a parcel.")], stream=True)
    message, finish = kit.openai_assemble(chunks(kit.events(reply)))
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(attempt)


kit.run(main)
