"""A completion with a null finish reason is reported only as a schema validation failure, which hides what the provider
really sent.

https://github.com/climatepolicyradar/knowledge-graph/pull/1141
"""

import json

import kit

REASONS = ("stop", "length", "tool_calls", "content_filter", "function_call")
PASSAGE = "The ministry will double its spending on flood defences by 2030."


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user(f"Is this passage about climate adaptation? {PASSAGE}")]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    if choice.get("finish_reason") not in REASONS:
        if kit.BUGGY:
            raise kit.Fault(f"validation failed for choices.0.finish_reason: it must be one of {REASONS}")
        kit.reject_error(choice)
        raise kit.Fault(f"the provider did not finish the answer, and sent {json.dumps(choice)[:500]}")
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))


def main():
    return kit.retry(attempt)


kit.run(main)
