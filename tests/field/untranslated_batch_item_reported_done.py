"""The translator swallows API errors and the batch reports every item as done, though nothing was translated.

https://github.com/thieleundklose/tk-typo3-autotranslate/issues/156
"""

import kit

PAGES = {11: "Welcome to our shop.", 12: "Returns are free for thirty days."}


def translate(text):
    try:
        return kit.ask(f"Translate into German: {text}")
    except kit.Fault:
        if kit.BUGGY:
            return text
        raise


def main():
    failures = []
    for uid, text in PAGES.items():
        try:
            print(f"page {uid} done: {translate(text)}")
        except kit.Fault as fault:
            failures.append(f"page {uid} failed: {fault}")
    if failures:
        raise kit.Fault("; ".join(failures))
    return "batch done"


kit.run(main)
