"""When the call for a summary fails, the whole history is still removed, and the text of the error stands in as the
summary.

https://github.com/langchain-ai/langchain/pull/38932
"""

import sys

import kit

HISTORY = [
    kit.user("My order is number 7, and it must go to the Leeds office."),
    {"role": "assistant", "content": "Noted: order 7 goes to the Leeds office."},
    kit.user("The building is closed on Fridays."),
    {"role": "assistant", "content": "Noted: no delivery on Fridays."},
]


def create_summary(messages):
    request = [*messages, kit.user("Summarise the conversation so far.")]
    attempts = 1 if kit.BUGGY else kit.ATTEMPTS
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once(request)), attempts=attempts)
    except kit.Fault as fault:
        if kit.BUGGY:
            return f"Error generating summary: {fault}"
        print(f"the summary failed, so the history is kept: {fault}", file=sys.stderr)
        if fault.wait:
            kit.pause(fault, 0)
        return None


def before_model(messages):
    summary = create_summary(messages)
    if summary is None:
        return messages
    return [kit.user(f"Here is a summary of the conversation so far: {summary}")]


def main():
    messages = [*before_model(HISTORY), kit.user("Where and when can my order be delivered?")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
