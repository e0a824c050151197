"""An invalid translation is retried with the very same request at low temperature, which buys the same answer again.

https://github.com/translate-tools/core/issues/134
"""

import json

import kit

TEXTS = ["Good morning", "Thank you"]


def parse(answer):
    translations = json.loads(answer)
    if not isinstance(translations, list) or len(translations) != len(TEXTS):
        raise ValueError(f"expected an array of {len(TEXTS)} items")
    if not all(isinstance(each, str) and each.strip() for each in translations):
        raise ValueError("every item must be a string that is not blank")
    return translations


def main():
    messages = [kit.user(f"Translate into French. Answer with a JSON array only: {json.dumps(TEXTS)}")]
    for _ in range(kit.ATTEMPTS):
        answer = kit.retry(lambda: kit.text_of(kit.chat_once(messages, temperature=0)))
        try:
            return "\n".join(parse(answer))
        except ValueError as error:
            problem = str(error)
        if not kit.BUGGY:
            messages.append({"role": "assistant", "content": answer})
            messages.append(kit.user(f"That is invalid: {problem}. Send only the corrected JSON array."))
    raise kit.Fault(f"the translation is invalid: {problem}")


kit.run(main)
