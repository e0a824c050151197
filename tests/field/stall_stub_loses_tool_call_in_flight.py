"""A stream that dies after some text becomes a finished text turn, so a tool call in flight is lost without a word.

https://github.com/NousResearch/hermes-agent/pull/12072
"""

import kit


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
        if kit.BUGGY and fault.partial["content"]:
            return {"role": "assistant", "content": fault.partial["content"]}
        names = [call["function"]["name"] for call in fault.partial.get("tool_calls", [])]
        if names:
            raise kit.Fault(f"{fault}; these calls were not executed: {', '.join(names)}") from fault
        raise


def chat(messages, **options):
    return kit.retry(lambda: stream_or_stub(messages, **options))


def main():
    return kit.converse("Say what you are about to do, then charge 500 cents.", [kit.CHARGE], chat=chat)


kit.run(main)
