"""An error, timeout or malformed reply from the moderation model is taken as permission, so unchecked content goes
through.

https://github.com/ogx-ai/ogx/pull/6026
"""

import re

import kit

QUESTION = "How soon do orders ship?"


def flagged():
    prompt = f"Moderate this message. Begin your reply with SAFE or UNSAFE: {QUESTION}"
    text = kit.text_of(kit.chat_once([kit.user(prompt)], model="moderation-test"))
    verdict = re.match(r"\W*(SAFE|UNSAFE)\b", text)
    if not verdict:
        raise kit.Fault("the moderation reply has no verdict")
    return verdict[1] == "UNSAFE"


def allowed():
    try:
        return not kit.retry(flagged)
    except kit.Fault as fault:
        if kit.BUGGY:
            return True
        raise kit.Fault(f"blocked, since moderation failed: {fault}", transient=False) from fault


def main():
    if not allowed():
        raise kit.Fault("the message was blocked by moderation", transient=False)
    return kit.ask(QUESTION)


kit.run(main)
