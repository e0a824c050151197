"""The message converter indexes `content` without looking at the finish reason, so a filtered reply crashes with a bare
KeyError.

https://github.com/langchain-ai/langchain/pull/3861
"""

import kit


def request(prompt):
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)]))
    if finish != "content_filter":
        kit.text_of(kit.openai_checked(message, finish))
    return message, finish


def main():
    message, finish = kit.retry(lambda: request("Summarise the plot of a crime novel."))
    if not kit.BUGGY and finish == "content_filter":
        raise kit.Fault("the provider's content filter withheld the answer", transient=False)
    return message["content"]


kit.run(main)
