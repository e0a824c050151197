"""A 429 is missing from the errors that move a request to the next provider, so it ends the request.

https://github.com/Routstr/routstr-chat/pull/198
"""

from kit import BUGGY, Fault, chat_once, claude_once, retry, run, text_of, user

PROMPT = "Explain in a sentence how a kettle switches itself off."


def first():
    return text_of(chat_once([user(PROMPT)]))


def second():
    return claude_once(PROMPT)


def fails_over(fault):
    if fault.status == 429:
        return not BUGGY
    return fault.transient or fault.status in (401, 402, 403, 404)


def one_round(providers):
    faults = []
    for provider in list(providers):
        try:
            return provider()
        except Fault as fault:
            if not fails_over(fault):
                raise Fault(str(fault), transient=False) from fault
            if not fault.transient:
                providers.remove(provider)
            faults.append(fault)
    reasons = "; ".join(map(str, faults))
    wait = max(fault.wait for fault in faults)
    raise Fault(f"every provider failed: {reasons}", transient=bool(providers), wait=wait)


def main():
    providers = [first, second]
    return retry(lambda: one_round(providers))


run(main)
