"""The retry wraps the call that shows text as it arrives, so a stream that fails midway shows its start twice.

https://github.com/ishenli/investment-agent/pull/66
"""

import json

import kit


def show(text):
    print(text, end="", flush=True)


def tapped(stream, on_text):
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                on_text((choice.get("delta") or {}).get("content") or "")
        yield data


def attempt(on_text):
    reply = kit.openai_send([kit.user("Explain what an index fund is.")], stream=True)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(tapped(kit.events(reply), on_text))))


def main():
    if kit.BUGGY:
        kit.retry(lambda: attempt(show))
        print()
        return None
    return kit.retry(lambda: attempt(lambda text: None))


kit.run(main)
