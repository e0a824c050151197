"""Malformed streams are not counted against a provider's health, so the router keeps choosing the broken provider.

https://github.com/Helicone/ai-gateway/pull/114
"""

import kit

PROMPT = "Explain our returns policy."


def anthropic():
    return kit.claude_once(PROMPT, stream=True)


def openai():
    return kit.text_of(kit.chat_once([kit.user(PROMPT)], stream=True))


ERRORS = {anthropic: 0, openai: 0}


def route():
    provider = min(ERRORS, key=ERRORS.get)
    try:
        return provider()
    except kit.Fault as fault:
        malformed = isinstance(fault.__cause__, (ValueError, LookupError, TypeError, AttributeError))
        if not (kit.BUGGY and malformed):
            ERRORS[provider] += 1
        raise


def main():
    return kit.retry(route)


kit.run(main)
