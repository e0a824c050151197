"""The list of statuses worth retrying lacks 529, so a brief overload at Anthropic fails the task.

https://github.com/agentscope-ai/QwenPaw/pull/1891
"""

import kit


def worth_retrying(fault):
    if kit.BUGGY and fault.status:
        return fault.transient and fault.status in (429, 500, 502, 503, 504)
    return fault.transient


def main():
    return kit.retry(lambda: kit.claude_once("Summarise this week's orders."), worth_retrying)


kit.run(main)
