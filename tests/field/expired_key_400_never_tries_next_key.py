"""The gateway takes Gemini's 400 for an expired key as the caller's mistake and does not retry with its other key.

https://github.com/QuantumNous/new-api/issues/2266
"""

import os
import re
import sys

import kit
import kit_gemini

KEYS = ["test", "test-spare"]


def generate(prompt: str, key: str) -> str:
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    try:
        payload = kit.read_json(kit.send(url, body, {"x-goog-api-key": key}))
    except kit.Fault as fault:
        fault.wait = max(fault.wait, delay_in(fault.body))
        raise
    return kit_gemini.answer_in(payload)


def delay_in(body: str) -> float:
    delay = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)
    return float(delay[1]) if delay else 0.0


def key_is_dead(fault: kit.Fault) -> bool:
    if fault.status == 400 and not kit.BUGGY:
        return "API key expired" in fault.body or "API_KEY_INVALID" in fault.body
    return fault.status == 401


def main() -> str:
    prompt = "Describe a red kettle."
    try:
        return kit.retry(lambda: generate(prompt, KEYS[0]))
    except kit.Fault as fault:
        if not key_is_dead(fault):
            raise
        print(f"warning: the first key was rejected, so the spare is used: {fault}", file=sys.stderr)
    return kit.retry(lambda: generate(prompt, KEYS[1]))


kit.run(main)
