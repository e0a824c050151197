"""A reply that stops at the output limit settles as an ordinary turn, blank or partial, with no notice."""

from kit import BUGGY, GET_ORDER, converse, events, openai_assemble, openai_checked, openai_send, retry, run

NOTICE = "[Warning: this answer is incomplete, because it was cut off at the model's output limit.]"


def step(messages, options):
    message, finish = openai_assemble(events(openai_send(messages, **options)))
    if finish != "length":
        return openai_checked(message, finish)
    text = message["content"]
    return {"role": "assistant", "content": text if BUGGY else f"{text}\n{NOTICE}"}


def chat(messages, **options):
    return retry(lambda: step(messages, options))


def main():
    return converse("Look up order 7 and describe it in full.", [GET_ORDER], chat=chat, stream=True)


run(main)
