"""Only a busy 429 counts as retryable among HTTP errors, so one passing gateway error drops that page from the document
for good.

https://github.com/tobocop2/lilbee/pull/491
"""

import sys

import kit

PAGES = ["Inv0ice 7, 0ne kettle", "T0tal due: 25.OO", "Thank y0u f0r y0ur 0rder"]


def worth_retrying(fault):
    if kit.BUGGY and fault.status not in (0, 429):
        return False
    return fault.transient


def transcribe(page):
    messages = [kit.user(f"Transcribe this scanned page: {page}")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_retrying)


def main():
    texts = []
    for number, page in enumerate(PAGES, 1):
        try:
            texts.append(transcribe(page))
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status >= 500):
                raise
            print(f"page {number} failed: {fault}", file=sys.stderr)
    return "\n".join(texts)


kit.run(main)
