"""After a provider error the empty extraction is still cached, so later evaluations reuse it and score zero.

https://github.com/interviewstreet/hiring-agent/issues/185
"""

import json
import pathlib
import sys
import tempfile

import kit

RESUME = "Robin Vale has spent six years writing payment software."
SHAPE = {**kit.schema(name="string", years="integer"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "resume", "strict": True, "schema": SHAPE}}


def extract():
    message = kit.chat_once([kit.user(f"Extract the details: {RESUME}")], response_format=FORMAT)
    details = json.loads(kit.text_of(message))
    if not isinstance(details["name"], str) or type(details["years"]) is not int:
        raise kit.Fault("the details do not fit the schema")
    return details


def load(cache):
    if not cache.exists():
        try:
            details = kit.retry(extract)
        except kit.Fault as fault:
            if not kit.BUGGY:
                raise
            print(f"warning: the extraction failed: {fault}", file=sys.stderr)
            details = {}
        cache.write_text(json.dumps(details))
    return json.loads(cache.read_text())


def evaluate(role, weight, cache):
    details = load(cache)
    return f"{role}: {json.dumps(details)} scores {details.get('years', 0) * weight}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        cache = pathlib.Path(folder, "resume.json")
        return "\n".join(evaluate(role, weight, cache) for role, weight in (("engineer", 10), ("lead", 5)))


kit.run(main)
