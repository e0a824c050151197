"""When title generation fails or gives nothing, the conversation is saved with an empty title instead of a default one.

https://github.com/elastic/kibana/issues/232884
"""

import json
import sys

import kit

QUESTION = "Why is the checkout service slow?"


def title():
    try:
        return kit.ask(f"Give a short title for a conversation that starts: {QUESTION}")
    except kit.Fault as fault:
        if kit.BUGGY:
            return ""
        print(f"warning: title generation failed, so the default is used: {fault}", file=sys.stderr)
        return "New conversation"


def main():
    conversation = {"title": title()}
    conversation["answer"] = kit.ask(QUESTION)
    return json.dumps(conversation, ensure_ascii=False)


kit.run(main)
