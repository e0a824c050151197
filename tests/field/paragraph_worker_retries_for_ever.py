"""The paragraph worker retries every translation error with no limit, so a lasting failure loops for ever.

https://github.com/PDFMathTranslate/PDFMathTranslate/pull/291
"""

import sys
import time

import kit

PARAGRAPHS = ["We prove the lemma by induction.", "The base case is trivial."]


def translate_once(paragraph):
    message = kit.chat_once([kit.user(f"Translate into Chinese: {paragraph}")])
    return kit.text_of(message)


def worker(paragraph):
    if not kit.BUGGY:
        return kit.retry(lambda: translate_once(paragraph))
    while True:
        try:
            return translate_once(paragraph)
        except kit.Fault as fault:
            print(f"translation failed: {fault}", file=sys.stderr)
            time.sleep(1)


def main():
    return "\n\n".join(worker(paragraph) for paragraph in PARAGRAPHS)


kit.run(main)
