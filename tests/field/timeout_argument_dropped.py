"""The caller's timeout is not passed on to the provider, whose short built-in limit applies instead.

https://github.com/nlweb-ai/NLWeb/pull/221
"""

import kit

# The report's 8 seconds, scaled down.
BUILT_IN_TIMEOUT = 0.8


def complete(prompt, timeout=BUILT_IN_TIMEOUT):
    return kit.claude(prompt, timeout=timeout)


def ask(prompt, timeout):
    if kit.BUGGY:
        return complete(prompt)
    return complete(prompt, timeout)


def main():
    return ask("Compare a red kettle with a blue one.", kit.TIMEOUT)


kit.run(main)
