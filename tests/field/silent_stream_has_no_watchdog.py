"""Nothing watches a streaming request for silence, so a stream that stalls wedges the agent with no error.

https://github.com/snomiao/agent-yes/issues/89
"""

import kit


def once():
    timeout = None if kit.BUGGY else kit.TIMEOUT
    reply = kit.anthropic_send([kit.user("Plan the refactoring of the basket module.")], timeout, stream=True)
    return kit.anthropic_checked(*kit.anthropic_assemble(kit.events(reply)))


def main():
    return kit.retry(once)


kit.run(main)
