"""Rate limits and bad gateways are not caught or retried, so the first one ends the program.

https://github.com/DataBassGit/AgentForge/pull/37
"""

import kit


def generate(prompt):
    def again(fault):
        return fault.transient and not (kit.BUGGY and fault.status in (429, 502))

    return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])), again)


def main():
    plan = generate("Plan how to answer a complaint about a late parcel.")
    return generate(f"Carry out this plan: {plan}")


kit.run(main)
