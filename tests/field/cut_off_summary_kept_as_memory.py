"""A summary that the token limit cut off in mid-sentence is kept as the conversation's memory.

https://github.com/getzep/zep/issues/129
"""

import kit

TRANSCRIPT = "Ana wants to change jobs. The assistant listed risks and next steps."


def summarise():
    reply = kit.openai_send([kit.user(f"Summarise this chat: {TRANSCRIPT}")], max_tokens=512)
    message, finish = kit.openai_whole(reply)
    if kit.BUGGY and finish == "length" and message.get("content"):
        return message["content"]
    checked = kit.openai_checked(message, finish)
    return kit.text_of(checked)


def main():
    memory = kit.retry(summarise)
    return f"Memory: {memory}"


kit.run(main)
