"""An answer that breaks mid-stream is saved with the raw, duplicated sources instead of those that were shown.

https://github.com/coleam00/dark-factory-experiment/issues/277
"""

import json
import sys

import kit

RETRIEVED = ["intro-video", "setup-video", "intro-video", "faq-video", "setup-video"]


def finalised(sources):
    unique = list(dict.fromkeys(sources))
    return unique[:2]


def save(state, sources):
    """Records the message as a reload of the page would show it."""
    record = {"state": state, "sources": sources}
    print(f"saved: {json.dumps(record)}", file=sys.stderr)


def answer(shown):
    reply = kit.openai_send([kit.user(f"Using {', '.join(shown)}, explain the setup.")], stream=True)
    try:
        with kit.as_faults():
            message, finish = kit.openai_assemble(kit.events(reply))
            text = kit.text_of(kit.openai_checked(message, finish))
    except kit.Fault:
        save("interrupted", RETRIEVED if kit.BUGGY else shown)
        raise
    save("complete", shown)
    return text


def main():
    shown = finalised(RETRIEVED)
    text = kit.retry(lambda: answer(shown))
    return f"{text}\nSources: {', '.join(shown)}"


kit.run(main)
