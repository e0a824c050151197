"""When the connection drops mid-stream, the text so far is wrapped up as a normal stop instead of being continued.

https://github.com/NousResearch/hermes-agent/pull/30998
"""

import kit

CONTINUE = "[System: your reply was cut off by a network error mid-stream. Continue where you stopped.]"


def once(messages):
    """The text, and whether it is a stub that was salvaged from a dropped connection."""
    stream = []
    reply = kit.openai_send(messages, stream=True)
    try:
        for data in kit.events(reply):
            stream.append(data)
            if data == "[DONE]":
                break
    except kit.Fault as fault:
        message, finish = kit.openai_assemble(stream)
        dropped = "connection failed" in str(fault) or "cut short" in str(fault)
        if not dropped or finish or not message["content"].strip() or message.get("tool_calls"):
            raise
        return message["content"], True
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(stream))), False


def main():
    messages = [kit.user("Explain how to descale a kettle.")]
    answer = ""
    for attempt in range(kit.ATTEMPTS):
        text, is_stub = kit.retry(lambda: once(messages))
        if not answer.startswith(text):
            answer = text if text.startswith(answer) else answer + text
        if kit.BUGGY or not is_stub:
            return answer
        messages.extend([{"role": "assistant", "content": text}, kit.user(CONTINUE)])
        kit.pause(kit.Fault("the stream dropped"), attempt)
    raise kit.Fault("the answer was cut off by network errors and could not be completed", transient=False)


kit.run(main)
