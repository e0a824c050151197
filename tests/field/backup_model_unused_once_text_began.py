"""Once a stream has produced text, its failure never reaches the backup model: the user gets a fragment and an error.

https://github.com/BerriAI/litellm/pull/41127
"""

import contextlib
import json

import kit

MODELS = ("gpt-test", "gpt-backup")


def noting_text(stream, received):
    for data in stream:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            received.append(json.loads(data)["choices"][0]["delta"]["content"] or "")
        yield data


def complete(model, received):
    reply = kit.openai_send([kit.user("Explain the returns policy.")], model=model, stream=True)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(noting_text(kit.events(reply), received))))


def main():
    models = iter(MODELS)

    def attempt():
        received = []
        try:
            with kit.as_faults():
                return complete(next(models, MODELS[-1]), received)
        except kit.Fault as fault:
            if kit.BUGGY and any(received):
                print("".join(received))
                fault.transient = False
            raise

    return kit.retry(attempt)


kit.run(main)
