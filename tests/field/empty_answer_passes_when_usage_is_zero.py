"""The check for an empty answer runs only if output tokens were counted, so one with no usage is a success.

https://github.com/garrytan/gbrain/issues/3217
"""

import kit


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user("Summarise this week's orders.")]))
    kit.reject_error(payload)
    message, finish = payload["choices"][0]["message"], payload["choices"][0]["finish_reason"]
    tokens = (payload.get("usage") or {}).get("completion_tokens") or 0
    plain = finish == "stop" and not message.get("refusal") and not message.get("tool_calls")
    if kit.BUGGY and plain and tokens <= 0:
        return message.get("content") or ""
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(attempt)


kit.run(main)
