"""An error event in an Anthropic stream is ignored and the reply ends normally, so half an answer passes as whole.

https://github.com/unslothai/unsloth/pull/10811
"""

import json

import kit


def attempt(prompt):
    seen = []

    def relayed(stream):
        for data in stream:
            if kit.BUGGY and json.loads(data)["type"] == "error":
                seen.append(data)
            else:
                yield data

    text, stop = kit.anthropic_assemble(relayed(kit.events(kit.anthropic_send([kit.user(prompt)], stream=True))))
    return text if seen else kit.anthropic_checked(text, stop)


def main():
    return kit.retry(lambda: attempt("Why do parcels arrive late?"))


kit.run(main)
