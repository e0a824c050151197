"""The retry after an output limit does not clear the collected text, so the result is the fragment plus the answer.

https://github.com/ducks/claux/issues/15
"""

import kit


def main():
    collected = []
    limit = 1024

    def attempt():
        nonlocal limit
        reply = kit.openai_send([kit.user("Explain our returns policy.")], stream=True, max_tokens=limit)
        message, finish = kit.openai_assemble(kit.events(reply))
        collected.append(message["content"])
        if finish == "length":
            limit *= 2
            if not kit.BUGGY:
                collected.clear()
            raise kit.Fault("the answer was cut off by the output limit")
        try:
            kit.text_of(kit.openai_checked(message, finish))
        except kit.Fault:
            collected.clear()
            raise

    kit.retry(attempt)
    return "".join(collected)


kit.run(main)
