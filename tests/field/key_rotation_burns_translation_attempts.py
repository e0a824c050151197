"""Each key rotation uses up one of two attempts, so the third key is never tried, no pause is raised and the chunk
silently stays untranslated.

https://github.com/hydropix/TranslateBooksWithLLMs/issues/217
"""

import os

import kit

KEYS = ["test-a", "test-b", "test-c"]
MAX_ATTEMPTS = 2
CHUNKS = ["La lampe est sur la table.", "Le colis arrive demain."]


def complete(key, prompt):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(prompt)]}
    with kit.as_faults():
        reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
        return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def translate(chunk):
    """The translation, or None if the attempts run out without an error being raised."""
    prompt = f"Translate into English: {chunk}"
    attempts = 0
    key = 0
    while attempts < MAX_ATTEMPTS:
        try:
            return kit.retry(
                lambda key=key: complete(KEYS[key], prompt), lambda fault: fault.transient and fault.status != 429
            )
        except kit.Fault as fault:
            if fault.status != 429 or not fault.transient:
                raise
            if key == len(KEYS) - 1:
                raise kit.Fault(f"paused, since every key is rate-limited: {fault}") from fault
            kit.pause(fault, key)
            key += 1
            if kit.BUGGY:
                attempts += 1
    return None


def main():
    return "\n".join(translate(chunk) or chunk for chunk in CHUNKS)


kit.run(main)
