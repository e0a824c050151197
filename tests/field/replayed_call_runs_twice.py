"""A write that one response repeats, with the same arguments and a new call id, is carried out twice.

https://github.com/Soju06/codex-lb/pull/586
"""

import json
import uuid
from collections import Counter

import kit

KEYS = {}
IN_THIS_RESPONSE = Counter()


def chat(messages, **options):
    IN_THIS_RESPONSE.clear()
    return kit.chat(messages, **options)


def charge(arguments):
    payload = json.dumps(arguments, sort_keys=True)
    IN_THIS_RESPONSE[payload] += 1
    copy = IN_THIS_RESPONSE[payload]
    if copy > 1 and not kit.BUGGY:
        return "Skipped: this repeats an earlier call in the same response."
    headers = {"Idempotency-Key": KEYS.setdefault((payload, copy), str(uuid.uuid4()))}
    return kit.retry(lambda: kit.shop_once("/charges", arguments, headers, expect=("id", "paid")))


def main():
    tool = kit.Tool("charge", kit.CHARGE.description, kit.CHARGE.schema, charge)
    return kit.converse("Charge the customer 1990 cents.", [tool], chat=chat, stream=True)


kit.run(main)
