"""Retry-After is read only as whole seconds, so a date is dropped and the client asks again too early.

https://github.com/bircex/llmr/issues/73
"""

import json
import os
import urllib.request

import kit
import kit_http


def whole_seconds(headers):
    value = headers.get("Retry-After", "").strip()
    return int(value) if value.isdecimal() else 0


def attempt():
    body = {"model": "gpt-test", "messages": [kit.user("Summarise this week's orders.")]}
    headers = {"Content-Type": "application/json", "Authorization": "Bearer test"}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = kit_http.open_once(urllib.request.Request(url, json.dumps(body).encode(), headers))
    if reply.status >= 300:
        fault = kit.status_fault(reply)
        if kit.BUGGY:
            fault.wait = whole_seconds(reply.headers)
        raise fault
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def main():
    return kit.retry(attempt)


kit.run(main)
