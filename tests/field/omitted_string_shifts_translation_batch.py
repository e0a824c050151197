"""The batch relies on the model to return one entry for each string, so one that it leaves out goes untranslated and
the rest shift.

https://github.com/WeblateOrg/weblate/issues/17825
"""

import kit

STRINGS = ["Message list", "Save", "Cancel"]
SEPARATOR = "==="


def translate():
    prompt = f"Translate each string into German, and keep the {SEPARATOR} separators: {SEPARATOR.join(STRINGS)}"
    text = kit.text_of(kit.chat_once([kit.user(prompt)]))
    entries = [entry.strip() for entry in text.split(SEPARATOR)]
    if not kit.BUGGY and (len(entries) != len(STRINGS) or not all(entries)):
        raise kit.Fault(f"the model did not return {len(STRINGS)} translations")
    return entries


def main():
    entries = kit.retry(translate)
    return "\n".join(f"{source}: {target}" for source, target in zip(STRINGS, entries, strict=False))


kit.run(main)
