"""Whatever the model says is used as the conversation's name, even an error-like excuse or a long explanation.

https://github.com/gptme/gptme/pull/1117
"""

import re
import sys

import kit

EXCUSE = re.compile(r"^(i |i'm |based on |sorry)|missing|unable to|cannot|can't|error", re.IGNORECASE)
LONGEST_NAME = 8


def suggested_name():
    name = kit.ask("Name this conversation in a few words. User: my kettle has not arrived.").strip()
    if kit.BUGGY:
        return name
    if EXCUSE.search(name) or len(name.split()) > LONGEST_NAME:
        raise kit.Fault("the model's reply is not a name", transient=False)
    return name


def main():
    try:
        name = suggested_name()
    except kit.Fault as fault:
        print(f"warning: naming failed: {fault}", file=sys.stderr)
        return "Conversation name: quiet-green-otter (a stand-in, since naming failed)"
    return f"Conversation name: {name}"


kit.run(main)
