"""A malformed or miscounted batch parses to empty strings, which are skipped, so the story stays untranslated with no
message.

https://github.com/Sekai-World/sekai-viewer/pull/691
"""

import json

import kit

LINES = ["Guten Morgen.", "Die Probe beginnt.", "Bis bald."]


def parse(text):
    with kit.as_faults():
        found = json.loads(text)["translations"]
    if not isinstance(found, list) or len(found) != len(LINES):
        raise kit.Fault("the batch has the wrong number of translations")
    if not all(isinstance(each, str) and each.strip() for each in found):
        raise kit.Fault("a translation is missing")
    return found


def translate():
    prompt = f'Translate into English, as JSON {{"translations": [...]}}: {json.dumps(LINES)}'
    text = kit.text_of(kit.chat_once([kit.user(prompt)], response_format={"type": "json_object"}))
    try:
        return parse(text)
    except kit.Fault:
        if kit.BUGGY:
            return [""] * len(LINES)
        raise


def main():
    story = list(LINES)
    for index, translation in enumerate(kit.retry(translate)):
        if translation:
            story[index] = translation
    return "\n".join(story)


kit.run(main)
