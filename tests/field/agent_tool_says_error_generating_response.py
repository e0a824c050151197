"""When the sub-agent's run fails, its tool result is only 'error generating response', with nothing about the cause.

https://github.com/charmbracelet/crush/pull/1407
"""

import sys

import kit


def delegate(arguments):
    try:
        return kit.claude(f"Research this briefly: {arguments['task']}")
    except kit.Fault as fault:
        message = "error generating response"
        if not kit.BUGGY:
            message += f": {fault}"
        print(f"agent tool: {message}", file=sys.stderr)
        raise kit.Fault(message) from None


def main():
    tool = kit.Tool("agent", "Hand a research task to a sub-agent.", kit.schema(task="string"), delegate)
    return kit.converse("Find out how our competitors price their shipping.", [tool])


kit.run(main)
