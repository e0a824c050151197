"""The status of a streamed reply is never checked, so an error body parses as no events and counts as a success.

https://github.com/agentjido/req_llm/issues/65
"""

import json
import os
import urllib.request

import kit
import kit_http


def attempt():
    body = {"model": "claude-test", "max_tokens": 1024, "stream": True, "messages": [kit.user("Describe a kettle.")]}
    headers = {"Content-Type": "application/json", "x-api-key": "test", "anthropic-version": "2023-06-01"}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    reply = kit_http.open_once(urllib.request.Request(url, json.dumps(body).encode(), headers))
    if reply.status < 300:
        return kit.anthropic_checked(*kit.anthropic_assemble(kit.events(reply)))
    if kit.BUGGY:
        text, _ = kit.anthropic_assemble(kit.events(reply))
        return text
    raise kit.status_fault(reply)


def main():
    return kit.retry(attempt)


kit.run(main)
