"""A failure of the optional AI content check fails the whole job, though the rest of the processing could go on.

https://github.com/muchdogesec/stixify/issues/153
"""

import sys

import kit

DOCUMENT = "On Monday a customer wrote that order 7 arrived with a cracked lid, and asked for a new one."


def content_check():
    try:
        return kit.ask(f"Does this text describe an incident? {DOCUMENT}", model="gpt-test-mini")
    except kit.Fault as fault:
        if kit.BUGGY:
            raise
        print(f"warning: the content check failed and was skipped: {fault}", file=sys.stderr)
        return "not available"


def main():
    check = content_check()
    facts = kit.ask(f"List the facts in this text. {DOCUMENT}")
    return f"Content check: {check}\nFacts: {facts}"


kit.run(main)
