"""Nothing guards the model call, so a reply with null content or an HTTP error crashes the agent's loop."""

import sys

from kit import BUGGY, Fault, openai_checked, openai_send, openai_whole, retry, run, text_of, user

PROMPTS = ("Set a goal for the kettle shop.", "Name the first step for the shop.", "Name a risk for the shop.")


def content_of(prompt):
    message, finish = openai_whole(openai_send([user(prompt)]))
    if BUGGY and message.get("content") is None:
        return None
    return text_of(openai_checked(message, finish))


def clean(text):
    return text.replace("<br>", "\n").strip()


def main():
    failed = 0
    for prompt in PROMPTS:
        try:
            print(clean(retry(lambda prompt=prompt: content_of(prompt))))
        except Fault as fault:
            if BUGGY and fault.status:
                raise RuntimeError(str(fault)) from fault
            failed += 1
            print(f"could not get an answer from the model: {fault}", file=sys.stderr)
    if failed:
        raise Fault(f"{failed} of {len(PROMPTS)} steps got no answer", transient=False)


run(main)
