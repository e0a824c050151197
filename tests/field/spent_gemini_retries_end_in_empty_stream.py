"""When every retry of a Gemini stream has failed, the service only logs the error and ends the stream, so the client
gets an empty success.

https://github.com/snailyp/gemini-balance/pull/347
"""

import json
import sys

import kit
import kit_gemini


def upstream(prompt):
    texts = []
    finish = None
    for data in kit.events(kit_gemini.send("streamGenerateContent?alt=sse", prompt)):
        text, reason = kit_gemini.text_and_finish(json.loads(data))
        texts.append(text)
        finish = reason or finish
    kit_gemini.checked("".join(texts), finish)
    return texts


def service_stream(prompt):
    try:
        yield from kit.retry(lambda: upstream(prompt))
    except kit.Fault as fault:
        print(f"service log: the streaming call failed: {fault}", file=sys.stderr)
        if not kit.BUGGY:
            raise


def main():
    return "".join(service_stream("Suggest a name for a tea shop."))


kit.run(main)
