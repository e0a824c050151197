"""Summarise-and-replace clears the conversation before the summary arrives, so the retry after a failure summarises
nothing.

https://github.com/gwdg/chat-ai/issues/120
"""

import kit

HISTORY = [
    kit.user("My order is number 7, and it must go to the Leeds office."),
    {"role": "assistant", "content": "Noted: order 7 goes to the Leeds office."},
    kit.user("The building is closed on Fridays."),
    {"role": "assistant", "content": "Noted: no delivery on Fridays."},
]


def summarise_and_replace(conversation):
    request = [*conversation, kit.user("Summarise the conversation so far.")]
    if kit.BUGGY:
        conversation.clear()
    summary = kit.text_of(kit.chat_once(request))
    conversation[:] = [{"role": "assistant", "content": summary}]


def main():
    conversation = list(HISTORY)
    kit.retry(lambda: summarise_and_replace(conversation))
    conversation.append(kit.user("Where and when can my order be delivered?"))
    return kit.retry(lambda: kit.text_of(kit.chat_once(conversation)))


kit.run(main)
