"""A 400 for a full context window is treated like any other error, with no trimming and no explanation.

https://github.com/ThalesGroup/fred/issues/1599
"""

import re

import kit

OVERFLOW = re.compile(r"context.(length|window|size)|too large for model|too long|too many tokens", re.IGNORECASE)


def history():
    for day in range(1, 5):
        yield kit.user(f"Here is the sales log of day {day}: " + "one red kettle sold. " * 40)
        yield {"role": "assistant", "content": f"I have read the log of day {day}."}


def main():
    past = list(history())
    question = kit.user("Which kettle sells best?")
    while True:
        try:
            return kit.retry(lambda: kit.text_of(kit.chat_once([*past, question])))
        except kit.Fault as fault:
            if kit.BUGGY or fault.status != 400 or not OVERFLOW.search(fault.body):
                raise
            if not past:
                raise kit.Fault("your request exceeded the model's context limit; try shorter documents") from fault
            del past[:4]


kit.run(main)
