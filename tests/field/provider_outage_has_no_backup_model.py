"""When its one provider keeps failing, the app fails too, as it never turns to a backup model.

https://github.com/a16z-infra/ai-getting-started/issues/23
"""

import sys

import kit

PROMPT = "Describe a cosy reading corner."


def main():
    try:
        return kit.ask(PROMPT)
    except kit.Fault as fault:
        if kit.BUGGY or not (fault.transient or fault.status == 429):
            raise
        print(f"warning: turning to the backup model: {fault}", file=sys.stderr)
    return kit.claude(PROMPT)


kit.run(main)
