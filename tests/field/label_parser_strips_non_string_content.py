"""The judge's label parser calls strip on the content unchecked, so content that is not a string raises a bare
AttributeError.

https://github.com/comet-ml/opik/pull/7854
"""

import kit

LABELS = ("correct", "incorrect", "erroneous")
PROMPT = "Is '4' the answer to '2 + 2'? Reply with one word: correct, incorrect or erroneous."


def fetch_content():
    with kit.as_faults():
        message, finish = kit.openai_whole(kit.openai_send([kit.user(PROMPT)]))
        kit.openai_checked({**message, "content": "left to the parser"}, finish)
        return message.get("content")


def parse_classification(content):
    if not kit.BUGGY and not isinstance(content, str):
        raise kit.Fault(f"the metric cannot be computed: the judge's content is {type(content).__name__}")
    label = content.strip().lower()
    if label not in LABELS:
        raise kit.Fault("the metric cannot be computed: the judge gave no known label")
    return label


def main():
    for attempt in range(kit.ATTEMPTS):
        try:
            return f"classification: {parse_classification(fetch_content())}"
        except kit.Fault as fault:
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise
            kit.pause(fault, attempt)


kit.run(main)
