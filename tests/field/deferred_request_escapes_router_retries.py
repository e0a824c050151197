"""A stream sends its request on first iteration, outside the retry and fallback logic, so one 429 ends the run.

https://github.com/BerriAI/litellm/pull/26067
"""

import itertools
import json

import kit
import kit_gemini

PROMPT = "Explain the returns policy."


def lazy_stream():
    """Nothing is sent until the first item is asked for."""
    yield from kit.events(kit_gemini.send("streamGenerateContent?alt=sse", PROMPT))


def open_stream():
    stream = lazy_stream()
    if kit.BUGGY:
        return stream
    return itertools.chain(list(itertools.islice(stream, 1)), stream)


def read(stream):
    text, finish = "", None
    for data in stream:
        piece, reason = kit_gemini.text_and_finish(json.loads(data))
        text, finish = text + piece, reason or finish
    return kit_gemini.checked(text, finish)


def main():
    try:
        stream = kit.retry(open_stream)
    except kit.Fault as fault:
        if not fault.transient:
            raise
        return kit.claude(PROMPT)
    try:
        with kit.as_faults():
            return read(stream)
    except kit.Fault as fault:
        # An error status is taken to have been through the retries above. Only a broken stream is restarted here.
        if fault.status or not fault.transient:
            raise
        kit.pause(fault, 0)
    return kit.retry(lambda: read(lazy_stream()), attempts=kit.ATTEMPTS - 1)


kit.run(main)
