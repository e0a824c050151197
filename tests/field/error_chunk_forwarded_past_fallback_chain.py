"""An error chunk in the stream is forwarded to the output instead of being raised, so the fallback chain never tries
its next model.

https://github.com/mastra-ai/mastra/pull/10512
"""

import json

import kit

MODELS = ["gpt-test", "gpt-backup"]


def stream_from(model, prompt):
    """The answer, and any error chunks that were passed on to the output."""
    forwarded = []

    def chunks():
        for data in kit.events(kit.openai_send([kit.user(prompt)], model=model, stream=True)):
            if kit.BUGGY and data != "[DONE]" and json.loads(data).get("error"):
                forwarded.append(data)
                return
            yield data

    message, finish = kit.openai_assemble(chunks())
    if forwarded:
        return message["content"], forwarded
    return kit.text_of(kit.openai_checked(message, finish)), []


def with_fallback(prompt):
    for model in MODELS:
        try:
            return kit.retry(lambda model=model: stream_from(model, prompt), attempts=3)
        except kit.Fault as fault:
            if model == MODELS[-1] or not (fault.transient or kit.SPENT_QUOTA.search(fault.body)):
                raise
            kit.pause(fault, 0)


def main():
    text, errors = with_fallback("Describe our returns policy.")
    if errors:
        raise kit.Fault(f"the stream ended with {errors[0]}", transient=False)
    return text


kit.run(main)
