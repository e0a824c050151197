"""Invalid translation JSON for one page is not asked for again, and ends the whole batch.

https://github.com/koharu-rs/koharu/issues/996
"""

import json

import kit

PAGES = ["Wer ist da?", "Ich bin es.", "Komm herein."]


def translate(page):
    prompt = f'Translate into English, as JSON {{"translations": [...]}}: {page}'
    text = kit.text_of(kit.chat_once([kit.user(prompt)], response_format={"type": "json_object"}))
    try:
        found = json.loads(text)["translations"]
        if not isinstance(found, list) or not "".join(found).strip():
            raise ValueError("there are no translations")
    except (ValueError, LookupError, TypeError) as error:
        raise kit.Fault(f"invalid translation JSON: {error!r}", transient=not kit.BUGGY) from error
    return " ".join(found)


def main():
    for number, page in enumerate(PAGES, 1):
        translation = kit.retry(lambda page=page: translate(page))
        print(f"page {number}: {translation}")


kit.run(main)
