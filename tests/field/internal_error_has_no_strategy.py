"""An internal server error from the model has no recovery path, so a single one ends the conversation.

https://github.com/m6r-ai/humbug/issues/362
"""

import kit


def again(fault):
    if kit.BUGGY and fault.status == 500:
        return False
    return fault.transient


def main():
    return kit.retry(lambda: kit.claude_once("Explain our returns policy briefly.", stream=True), again)


kit.run(main)
