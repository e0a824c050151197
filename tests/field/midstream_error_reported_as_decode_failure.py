"""An error object in the middle of a stream is decoded as an ordinary chunk, so the caller gets a parse failure in
place of the provider's error.

https://github.com/xberg-io/liter-llm/pull/189
"""

import json

import kit


def decoded_as_chunks(stream):
    for data in stream:
        if data != "[DONE]" and "choices" not in json.loads(data):
            raise kit.Fault("could not decode a stream chunk: the field choices is missing", transient=False)
        yield data


def attempt():
    stream = kit.events(kit.openai_send([kit.user("Describe the shipping options.")], stream=True))
    if kit.BUGGY:
        stream = decoded_as_chunks(stream)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))


def main():
    return kit.retry(attempt)


kit.run(main)
