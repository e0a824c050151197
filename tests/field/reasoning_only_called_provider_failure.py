"""A reply that spent its budget on reasoning is classed as an empty response, a provider failure, and is never scored.

https://github.com/PrimeIntellect-ai/verifiers/pull/1767
"""

import kit


def once():
    payload = kit.read_json(kit.openai_send([kit.user("How long does a 2 kW kettle take to boil a litre?")]))
    kit.reject_error(payload)
    message, finish = payload["choices"][0]["message"], payload["choices"][0]["finish_reason"]
    details = (payload.get("usage") or {}).get("completion_tokens_details") or {}
    reasoned = message.get("reasoning_content") or message.get("reasoning") or details.get("reasoning_tokens")
    said = (message.get("content") or "").strip() or message.get("tool_calls") or message.get("refusal")
    if reasoned and not said and finish in ("stop", "length"):
        if kit.BUGGY:
            raise kit.Fault("EmptyModelResponseError: the provider returned an empty response")
        return f"No answer: the model stopped ({finish}) while it was still reasoning. The rollout scores 0."
    if said and finish == "length":
        return "No answer: the model was cut off at its token limit. The rollout scores 0."
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(once)


kit.run(main)
