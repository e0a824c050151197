"""The token counter adds up a count that the provider sent as null, and crashes after a good answer has come.

https://github.com/run-llama/llama_index/issues/22806
"""

import sys

import kit

PROMPT = "Summarise the delivery terms."


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user(PROMPT)]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    text = kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))
    return text, payload.get("usage")


def tokens(usage, key, text):
    """The count that the provider gave, or else an estimate."""
    count = usage.get(key, 0) if isinstance(usage, dict) else 0
    if count is None and kit.BUGGY:
        return count
    if not isinstance(count, int) or count == 0:
        return len(text.split())
    return count


def main():
    text, usage = kit.retry(attempt)
    total = tokens(usage, "prompt_tokens", PROMPT) + tokens(usage, "completion_tokens", text)
    print(f"tokens used: {total}", file=sys.stderr)
    return text


kit.run(main)
