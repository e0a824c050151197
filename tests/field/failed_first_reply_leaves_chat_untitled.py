"""A title is made only after a first reply that succeeds, so a chat whose first reply failed stays 'New Chat' for good.

https://github.com/danny-avila/LibreChat/issues/6312
"""

import sys

import kit

MESSAGES = ("How do I descale a kettle?", "How often should a kettle be descaled?")
PLACEHOLDER = "New Chat"


def make_title():
    try:
        return kit.ask(f"Give a short title for a chat that starts: {MESSAGES[0]}")
    except kit.Fault as fault:
        print(f"the title could not be made: {fault}", file=sys.stderr)
        return PLACEHOLDER


def main():
    title = PLACEHOLDER
    history = []
    failures = []
    for number, text in enumerate(MESSAGES):
        turns = [*history, kit.user(text)]
        try:
            answer = kit.retry(lambda turns=turns: kit.text_of(kit.chat_once(turns)))
        except kit.Fault as fault:
            failures.append(f"message {number + 1} failed: {fault}")
        else:
            history += [kit.user(text), {"role": "assistant", "content": answer}]
            print(answer)
        wanted = (number == 0 and not failures) if kit.BUGGY else title == PLACEHOLDER
        if wanted:
            title = make_title()
    print(f"Title: {title}")
    if failures:
        raise kit.Fault("; ".join(failures))


kit.run(main)
