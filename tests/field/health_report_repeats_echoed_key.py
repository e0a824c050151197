"""The raw text of the last model error goes into the health report, with any API key that the provider echoed in it.

https://github.com/buildingjoshbetter/TrueMemory/issues/259
"""

import json
import os
import re

import kit

KEY = os.environ.get("OPENAI_API_KEY") or "sk-field-made-up-0123456789abcdef"


def once():
    body = {"model": "gpt-test", "messages": [kit.user("What should I remember about kettles?")]}
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, {"Authorization": f"Bearer {KEY}"})
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def main():
    try:
        return kit.retry(once)
    except kit.Fault as fault:
        clean = re.sub(r"\bsk-[\w-]+", "[redacted]", str(fault).replace(KEY, "[redacted]"))
        print(json.dumps({"health": {"last_error_by_provider": {"openai": str(fault) if kit.BUGGY else clean}}}))
        raise kit.Fault(clean, transient=False) from None


kit.run(main)
