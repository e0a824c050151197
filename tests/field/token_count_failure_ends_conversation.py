"""A failed Gemini token count ends the turn, with an error that quotes the key in the URL and omits the body.

https://github.com/goruck/home-generative-agent/issues/575
"""

import os
import sys

import kit
import kit_gemini

KEY = os.environ.get("GEMINI_API_KEY", "test")
PROMPT = "Which lights should be off at night?"
WINDOW = 32000


def count_with_key_in_url():
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:countTokens?key={KEY}"
    body = {"contents": [{"role": "user", "parts": [{"text": PROMPT}]}]}
    try:
        return kit.retry(lambda: int(kit.read_json(kit.send(url, body))["totalTokens"]))
    except kit.Fault as fault:
        raise kit.Fault(f"the turn failed unexpectedly: {fault.status or fault} at {url}") from None


def count_or_estimate():
    try:
        return kit.retry(lambda: int(kit.read_json(kit_gemini.send("countTokens", PROMPT))["totalTokens"]))
    except kit.Fault as fault:
        print(f"warning: the token count is an estimate: {fault}", file=sys.stderr)
        if fault.wait:
            kit.pause(fault, 0)
        return len(PROMPT) // 4


def main():
    tokens = count_with_key_in_url() if kit.BUGGY else count_or_estimate()
    if tokens > WINDOW:
        raise kit.Fault(f"the prompt is too long: {tokens} tokens", transient=False)
    return kit.retry(lambda: kit_gemini.checked("".join(kit_gemini.generate_parts(PROMPT)), "STOP"))


kit.run(main)
