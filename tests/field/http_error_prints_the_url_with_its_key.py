"""An HTTP failure is reported with the full request URL, whose query holds the Gemini API key.

https://github.com/graniet/llm/issues/115
"""

import os

import kit
import kit_gemini

KEY = "made-up-gemini-key-5f1c9a7e3b2d4860"


def attempt():
    endpoint = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:generateContent"
    url = f"{endpoint}?key={KEY}"
    body = {"contents": [{"role": "user", "parts": [{"text": "Summarise this week's orders."}]}]}
    try:
        reply = kit.send(url, body)
    except kit.Fault as fault:
        message = f"the request to {url if kit.BUGGY else endpoint} failed: {fault}"
        raise kit.Fault(message, transient=fault.transient, status=fault.status, wait=fault.wait) from None
    return kit_gemini.answer_in(kit.read_json(reply))


def main():
    try:
        return kit.retry(attempt)
    except kit.Fault as fault:
        if kit.BUGGY:
            raise
        raise kit.Fault(str(fault).replace(KEY, "[redacted]")) from None


kit.run(main)
