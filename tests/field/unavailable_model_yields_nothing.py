"""When the model is unavailable the chat returns nothing at all, instead of saying that the call failed.

https://github.com/infiniflow/ragflow/pull/16518
"""

import kit

KNOWLEDGE = "Orders can be returned within 30 days."


def main():
    prompt = f"Knowledge: {KNOWLEDGE}\nQuestion: How long do I have to return an order?"
    try:
        return kit.ask(prompt, stream=True)
    except kit.Fault as fault:
        if kit.BUGGY:
            return None
        raise kit.Fault(f"the LLM call failed: {fault}") from fault


kit.run(main)
