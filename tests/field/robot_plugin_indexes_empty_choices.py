"""The model plugin takes the first choice without checking that there is one, and the IndexError crashes the program.

https://github.com/OpenMind/OM1/pull/1467
"""

import kit


def fetch_actions(observation: str) -> list[str]:
    payload = kit.read_json(kit.openai_send([kit.user(observation)]))
    kit.reject_error(payload)
    if not kit.BUGGY and not payload["choices"]:
        raise kit.Fault("the model API returned empty choices")
    messages = [kit.openai_checked(choice["message"], choice["finish_reason"]) for choice in payload["choices"][:1]]
    return [kit.text_of(message) for message in messages]


def main() -> str:
    actions = kit.retry(lambda: fetch_actions("You are a robot and a visitor waves at you. What do you say?"))
    return actions[0]


kit.run(main)
