"""Only the raw finish reason is read, not the separate marker of content filtering, so a filtered answer passes as a
normal stop.

https://github.com/microsoft/agent-framework-go/pull/1114
"""

import kit


def filter_triggered(choice):
    results = choice.get("content_filter_results") or {}
    return bool(choice["message"].get("refusal")) or any(each.get("filtered") for each in results.values())


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user("Explain our returns policy.")]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    finish = choice["finish_reason"]
    if filter_triggered(choice):
        if not kit.BUGGY:
            finish = "content_filter"
        elif finish == "stop":
            return choice["message"].get("content") or ""
    return kit.text_of(kit.openai_checked(choice["message"], finish))


def main():
    return kit.retry(attempt)


kit.run(main)
