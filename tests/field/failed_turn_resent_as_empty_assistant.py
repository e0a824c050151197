"""A failed response stays in the history as an empty assistant message, and is sent at the end of the next request.

https://github.com/abdulmominsakib/localmind/pull/11
"""

import kit


def main():
    history = [kit.user("Give me a tip for storing tea.")]

    def respond():
        outgoing = list(history)
        while not kit.BUGGY and outgoing[-1]["role"] == "assistant" and not outgoing[-1]["content"]:
            outgoing.pop()
        bubble = {"role": "assistant", "content": ""}
        history.append(bubble)
        bubble["content"] = kit.text_of(kit.chat_once(outgoing, stream=True))
        return bubble["content"]

    return kit.retry(respond)


kit.run(main)
