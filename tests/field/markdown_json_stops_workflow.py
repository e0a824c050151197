"""JSON that the model returns as a Markdown code block is parsed as it stands, and the workflow cannot complete.

https://github.com/microsoft/graphrag/issues/582
"""

import json
import re

import kit


def report():
    prompt = kit.user("Write a report on this community of entities, as JSON: kettle, teapot, cup.")
    output = kit.text_of(kit.chat_once([prompt], response_format={"type": "json_object"}))
    if not kit.BUGGY and (block := re.match(r"```json\n(.*)\n```", output, re.DOTALL)):
        output = block[1]
    if not isinstance(json.loads(output), dict):
        raise kit.Fault("the report is not a JSON object")
    return output


def main():
    return kit.retry(report)


kit.run(main)
