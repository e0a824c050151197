"""What the stream holds is never checked, so an empty or repeated-character reply is the answer and a null chunk ends
the chat.

https://github.com/betagouv/ComparIA/issues/320
"""

import re

import kit


def unchecked(stream):
    for data in stream:
        if data == "null":
            raise kit.Fault("the conversation broke on a chunk", transient=False)
        yield data


def attempt():
    stream = kit.events(kit.openai_send([kit.user("Explain how a refund works.")], stream=True))
    if kit.BUGGY:
        message, finish = kit.openai_assemble(unchecked(stream))
        if finish == "stop" and not message.get("refusal") and not message.get("tool_calls"):
            return message["content"]
        return kit.text_of(kit.openai_checked(message, finish))
    message, finish = kit.openai_assemble(data for data in stream if data != "null")
    text = kit.text_of(kit.openai_checked(message, finish))
    if re.search(r"(\w)\1{39}", text):
        raise kit.Fault("the model sent one character over and over")
    return text


def main():
    return kit.retry(attempt)


kit.run(main)
