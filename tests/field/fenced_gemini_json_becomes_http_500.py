"""The route parses Gemini's text as JSON without stripping a code fence, and answers the syntax error with HTTP 500.

https://github.com/rahuloruganti/charbit/issues/9
"""

import json
import re

import kit
import kit_gemini

PROMPT = 'Suggest a habit challenge. Reply with JSON like {"challenge": "..."}.'
FENCE = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)


def suggest() -> str:
    text = "".join(kit_gemini.generate_parts(PROMPT)).strip()
    if not text:
        raise kit.Fault("the answer is empty")
    if not kit.BUGGY and (fenced := FENCE.search(text)):
        text = fenced[1]
    try:
        challenge = json.loads(text)["challenge"]
    except ValueError as error:
        raise kit.Fault(f"the model's answer is not valid JSON: {error}", transient=not kit.BUGGY) from error
    if not isinstance(challenge, str) or not challenge.strip():
        raise kit.Fault("the model's answer has no challenge")
    return challenge


def main() -> str:
    try:
        challenge = kit.retry(suggest)
    except kit.Fault as fault:
        raise kit.Fault(f"HTTP 500 from /api/ai/challenge: {fault}") from fault
    return json.dumps({"challenge": challenge})


kit.run(main)
