"""The fallback provider is asked for the primary's model id, which it does not have, so the fallback can never work.

https://github.com/zeroclaw-labs/zeroclaw/issues/9812
"""

import kit

PROVIDERS = (("openai", kit.ask, "gpt-test"), ("anthropic", kit.claude, "claude-test"))


def main():
    attempts = []
    for name, ask, own_model in PROVIDERS:
        model = PROVIDERS[0][2] if kit.BUGGY else own_model
        try:
            return ask("Suggest a gift for a tea drinker.", model=model)
        except kit.Fault as fault:
            attempts.append(f"provider={name} model={model}: {fault}")
            if not fault.transient and fault.status != 429:
                break
    raise kit.Fault("no model answered: " + "; ".join(attempts), transient=False)


kit.run(main)
