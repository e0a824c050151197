"""The compact command replaces the whole history with the streamed reply without checking that it holds any text.

https://github.com/CodebuffAI/freebuff/issues/1166
"""

import kit

HISTORY = [
    kit.user("We are renaming the orders table to purchases."),
    {"role": "assistant", "content": "The migration is written, and the tests are still to do."},
]


def summary_once(history):
    reply = kit.openai_send([*history, kit.user("Summarise our conversation so far.")], stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    if kit.BUGGY and finish == "stop" and not message["content"].strip():
        return message["content"]
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    summary = kit.retry(lambda: summary_once(HISTORY))
    history = [kit.user(f"Here is a summary of the conversation so far:\n\n{summary}")]
    history.append(kit.user("What is left to do?"))
    return kit.retry(lambda: kit.text_of(kit.chat_once(history, stream=True)))


kit.run(main)
