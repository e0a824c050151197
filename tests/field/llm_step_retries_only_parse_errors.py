"""A model step retries replies that do not parse, but one API error kills the row and with it the whole step.

https://github.com/matt-house-e/lattice/issues/24
"""

import json

import kit

ROWS = ("a red kettle", "a blue teapot")


def worth_retrying(fault: kit.Fault) -> bool:
    is_api_error = fault.status != 0 or str(fault).startswith("the connection failed")
    if kit.BUGGY and is_api_error:
        return False
    return fault.transient


def complete(messages: list[dict]) -> str:
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_retrying)


def category_in(text: str) -> str:
    payload = json.loads(text[text.index("{") : text.rindex("}") + 1])
    category = payload.get("category")
    if not isinstance(category, str) or not category.strip():
        raise ValueError("category must be a string that is not empty")
    return category


def enrich(row: str) -> str:
    messages = [kit.user(f'Classify {row}. Reply only with JSON: {{"category": text}}')]
    for _ in range(kit.ATTEMPTS):
        text = complete(messages)
        try:
            return category_in(text)
        except ValueError as error:
            messages.append({"role": "assistant", "content": text})
            messages.append(kit.user(f"That is not the JSON that I asked for ({error}). Try again."))
    raise kit.Fault(f"the model gave no valid JSON for {row}", transient=False)


def main() -> str:
    return json.dumps({row: enrich(row) for row in ROWS})


kit.run(main)
