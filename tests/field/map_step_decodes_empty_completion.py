"""The map step of a global search decodes the completion unchecked, so an empty one ends in a JSONDecodeError.

https://github.com/microsoft/graphrag/issues/766
"""

import json

import kit

REPORTS = ("Kettles sell best in winter.", "Most buyers choose red.")


def completion(prompt):
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)]))
    if kit.BUGGY and finish == "stop" and not message.get("content"):
        return ""
    return kit.text_of(kit.openai_checked(message, finish))


def points_in(text):
    return [point["description"].strip() for point in json.loads(text)["points"]]


def map_report(report):
    prompt = f'Give the key points as JSON, {{"points": [{{"description": text}}]}}, of this report: {report}'
    if kit.BUGGY:
        return points_in(kit.retry(lambda: completion(prompt)))
    return kit.retry(lambda: points_in(completion(prompt)))


def main():
    points = [point for report in REPORTS for point in map_report(report)]
    if not points:
        raise kit.Fault("the model found no key points", transient=False)
    return "\n".join(dict.fromkeys(points))


kit.run(main)
