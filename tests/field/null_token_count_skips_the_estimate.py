"""The token counter estimates absent counts but not null ones, and then crashes a call that had succeeded.

https://github.com/run-llama/llama_index/pull/22812
"""

import sys

import kit

PROMPT = "Describe a kettle in one sentence."


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user(PROMPT)]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"])), payload.get("usage")


def count(usage, field, text):
    tokens = usage.get(field, 0) if isinstance(usage, dict) else 0
    unknown = tokens == 0 if kit.BUGGY else not isinstance(tokens, int) or tokens == 0
    return len(text.split()) if unknown else tokens


def main():
    answer, usage = kit.retry(attempt)
    spent = count(usage, "prompt_tokens", PROMPT) + count(usage, "completion_tokens", answer)
    print(f"spent {spent} tokens", file=sys.stderr)
    return answer


kit.run(main)
