"""The chat notice for a model that no longer exists is the generic one, which advises a retry that cannot help.

https://github.com/NousResearch/hermes-agent/pull/55327
"""

import kit


def notice(fault):
    """What the person in the chat is told about a failure."""
    if fault.status != 404 and "model_not_found" not in fault.body:
        return f"The model could not answer: {fault}"
    if kit.BUGGY:
        return "Something went wrong at the provider. Send your message again, or start a new chat."
    return "The configured model was not found. Trying again will not help, so choose another model."


def main():
    try:
        return kit.ask("Greet a returning customer.")
    except kit.Fault as fault:
        raise kit.Fault(notice(fault)) from fault


kit.run(main)
