"""One model's overload puts its whole provider in cooldown, so a healthy sibling model is skipped in the fallback
chain.

https://github.com/openclaw/openclaw/issues/56112
"""

import kit

CHAIN = (("anthropic", "claude-test"), ("anthropic", "claude-test-small"), ("openai", "gpt-test"))
CLIENTS = {"anthropic": kit.claude, "openai": kit.ask}


def main():
    cooling = set()
    failures = []
    for provider, model in CHAIN:
        if provider in cooling:
            failures.append(f"{model}: in cooldown")
            continue
        try:
            return f"[{model}] " + CLIENTS[provider]("Sum up our returns policy.", model=model)
        except kit.Fault as fault:
            failures.append(f"{model}: {fault}")
            if kit.BUGGY or fault.status in (401, 402, 403, 429):
                cooling.add(provider)
    raise kit.Fault("every model failed: " + "; ".join(failures))


kit.run(main)
