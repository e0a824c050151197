"""No layer between the provider and the chat retries, so one overloaded reply ends the chat with an error message.

https://github.com/sociotechnica-org/lifebuild/issues/107
"""

import kit


def provider(prompt):
    if kit.BUGGY:
        return kit.claude_once(prompt)
    return kit.claude(prompt)


def main():
    try:
        return provider("Help me to plan my week around three errands.")
    except kit.Fault as fault:
        raise kit.Fault(f"your message could not be processed: {fault}") from fault


kit.run(main)
