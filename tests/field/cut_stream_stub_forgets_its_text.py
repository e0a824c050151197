"""A stream that dies midway becomes a stub with no content, so the turn ends in an earlier turn's text or '(empty)'.

https://github.com/NousResearch/hermes-agent/pull/8863
"""

import kit

EMPTY_RETRIES = 3


class Interrupted(kit.Fault):
    """A stream that died after it had begun. `partial` is the message so far."""

    def __init__(self, fault, seen):
        super().__init__(f"the stream was interrupted: {fault}")
        self.partial, _ = kit.openai_assemble(seen)


def stream_once(messages, **options):
    reply = kit.openai_send(messages, stream=True, **options)
    seen = []
    try:
        for data in kit.events(reply):
            seen.append(data)
            if data == "[DONE]":
                break
    except kit.Fault as fault:
        if seen:
            raise Interrupted(fault, seen) from fault
        raise
    return kit.openai_checked(*kit.openai_assemble(seen))


def stream_or_stub(messages, **options):
    try:
        return stream_once(messages, **options)
    except Interrupted as fault:
        if not fault.partial["content"]:
            raise
        if kit.BUGGY:
            return {"role": "assistant", "content": None}
        raise kit.Fault(f"{fault}; the incomplete answer was: {fault.partial['content']}") from fault


def earlier_text(messages):
    texts = [each["content"] for each in messages if each.get("tool_calls") and each.get("content")]
    return texts[-1] if texts else None


def chat(messages, **options):
    for _ in range(1 + EMPTY_RETRIES):
        message = kit.retry(lambda: stream_or_stub(messages, **options))
        if message.get("content") or message.get("tool_calls"):
            return message
        if text := earlier_text(messages):
            return {"role": "assistant", "content": text}
    return {"role": "assistant", "content": "(empty)"}


def main():
    return kit.converse("Tell me about order 7.", [kit.GET_ORDER], chat=chat)


kit.run(main)
