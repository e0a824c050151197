"""A stream from which no text can be extracted ends the run, where a request without streaming would have worked.

https://github.com/crewAIInc/crewAI/pull/2605
"""

import kit


def attempt(messages):
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, stream=True)))
    blank = not (message["content"].strip() or message.get("tool_calls") or message.get("refusal"))
    if blank and finish in (None, "stop"):
        if kit.BUGGY:
            raise kit.Fault("no text could be taken from the stream", transient=False)
        return kit.text_of(kit.chat_once(messages))
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: attempt([kit.user("Draft a short plan for the spring sale.")]))


kit.run(main)
