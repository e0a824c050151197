"""When a retry recovers from an unparsable verdict, the first attempt's tokens are left out of the reported total.

https://github.com/hyperdxio/hyperdx/pull/2414
"""

import json

import kit

PROMPT = 'Grade the answer "Paris is the capital of France" from 0 to 5. Reply only with {"score": NUMBER}.'


def call_judge() -> tuple[str, int]:
    payload = kit.read_json(kit.anthropic_send([kit.user(PROMPT)]))
    kit.reject_error(payload)
    text = "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    usage = payload.get("usage") or {}
    tokens = (usage.get("input_tokens") or 0) + (usage.get("output_tokens") or 0)
    return kit.anthropic_checked(text, payload["stop_reason"]), tokens


def score_in(text: str) -> float | None:
    try:
        score = json.loads(text[text.index("{") : text.rindex("}") + 1])["score"]
    except (ValueError, KeyError):
        return None
    return score if type(score) in (int, float) and 0 <= score <= 5 else None


def main() -> str:
    text, first_tokens = kit.retry(call_judge)
    if score_in(text) is not None:
        return f"{text}\ntokens used: {first_tokens}"
    text, second_tokens = kit.retry(call_judge)
    total = first_tokens + second_tokens
    if score_in(text) is None:
        raise kit.Fault(f"the judge sent no valid verdict twice; tokens used: {total}")
    if kit.BUGGY:
        total = second_tokens
    return f"{text}\ntokens used: {total}"


kit.run(main)
