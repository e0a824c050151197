"""A subagent ends at the first reset connection, where it should have tried again.

https://github.com/anthropics/claude-code/issues/85799
"""

import kit


def was_reset(fault):
    cause = fault.__cause__
    return isinstance(getattr(cause, "reason", cause), ConnectionError)


def again(fault):
    if kit.BUGGY and was_reset(fault):
        return False
    return fault.transient


def delegate(arguments):
    messages = [kit.user(f"You are a research assistant. Your task: {arguments['task']}")]
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)), again)
    except kit.Fault as fault:
        raise kit.Fault(f"the subagent stopped before it was done: {fault}") from fault


def main():
    tool = kit.Tool("research", "Hand a question to a subagent.", kit.schema(task="string"), delegate)
    return kit.converse("Find out which kettles last longest.", [tool], stream=True)


kit.run(main)
