"""A reply that spent its tokens on reasoning is taken for an empty one, and an 'Empty Response' label is typeset in
every bubble.

https://github.com/meangrinch/MangaTranslator/issues/21
"""

import kit

BUBBLES = ["안녕하세요", "어디 가요?", "집에 가요"]


def translate_once(source):
    reply = kit.openai_send([kit.user(f"Translate these speech bubbles, one to a line: {source}")])
    message, finish = kit.openai_whole(reply)
    if kit.BUGGY and not message.get("content"):
        return ["[OpenAI-Compatible]: Empty Response"] * len(BUBBLES)
    return kit.text_of(kit.openai_checked(message, finish)).splitlines()


def main():
    translations = kit.retry(lambda: translate_once(" / ".join(BUBBLES)))
    return "\n".join(f"bubble {number}: {text}" for number, text in enumerate(translations, 1))


kit.run(main)
