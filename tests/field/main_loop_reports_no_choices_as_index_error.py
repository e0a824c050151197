"""A reply without choices is reported by the main loop only as 'list index out of range', with no hint of the cause.

https://github.com/aliasrobotics/cai/pull/436
"""

import sys

import kit

PROMPTS = ["What is a firewall?", "What is a proxy?"]


def fetch_texts(prompt: str) -> list[str]:
    payload = kit.read_json(kit.openai_send([kit.user(prompt)]))
    kit.reject_error(payload)
    if not kit.BUGGY and not payload["choices"]:
        raise kit.Fault("the model returned no choices, perhaps because of a content filter or a rate limit")
    messages = [kit.openai_checked(choice["message"], choice["finish_reason"]) for choice in payload["choices"][:1]]
    return [kit.text_of(message) for message in messages]


def get_response(prompt: str) -> str:
    texts = kit.retry(lambda: fetch_texts(prompt))
    return texts[0]


def main() -> None:
    failed = False
    for prompt in PROMPTS:
        try:
            print(get_response(prompt))
        except Exception as error:
            print(f"Error in main loop: {error}", file=sys.stderr)
            failed = True
    if failed:
        sys.exit(1)


kit.run(main)
