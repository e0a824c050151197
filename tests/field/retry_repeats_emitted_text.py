"""The outer retry starts a stream again after some of its text has gone out, so that text is sent twice.

https://github.com/livekit/agents/pull/7233
"""

import json

import kit


def spoken(stream, said):
    """Passes the events on, and emits their text as it arrives."""
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                if text := (choice.get("delta") or {}).get("content"):
                    print(text, end="", flush=True)
                    said.append(text)
        yield data


def attempt(said):
    reply = kit.openai_send([kit.user("Greet the caller and offer help.")], stream=True)
    message, finish = kit.openai_assemble(spoken(kit.events(reply), said))
    kit.text_of(kit.openai_checked(message, finish))


def main():
    said = []
    try:
        kit.retry(lambda: attempt(said), lambda fault: fault.transient and (kit.BUGGY or not said))
    finally:
        if said:
            print()


kit.run(main)
