"""The timeout covers only the connection and the headers, so reading a Responses stream or an error body can block for
ever.

https://github.com/digitallyinduced/haskell-agent/pull/617
"""

import json
import os
import urllib.error
import urllib.request

import kit
import kit_responses


def set_body_timeout(reply):
    reply.fp.raw._sock.settimeout(None if kit.BUGGY else kit.TIMEOUT)


def open_stream(prompt):
    url = os.environ["OPENAI_BASE_URL"] + "/responses"
    body = json.dumps({"model": "gpt-test", "input": prompt, "stream": True})
    headers = {"Authorization": "Bearer test", "Content-Type": "application/json"}
    request = urllib.request.Request(url, body.encode(), headers)
    try:
        reply = urllib.request.urlopen(request, timeout=kit.TIMEOUT)
    except urllib.error.HTTPError as failure:
        set_body_timeout(failure.fp)
        raise kit.status_fault(failure) from None
    set_body_timeout(reply)
    return reply


def attempt(prompt):
    patience = float("inf") if kit.BUGGY else kit.TIMEOUT
    for data in kit.events(open_stream(prompt), patience):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "error":
            kit.reject_error({"error": event})
        if event["type"] in ("response.completed", "response.incomplete", "response.failed"):
            return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream ended before the response did")


def main():
    return kit.retry(lambda: attempt("Explain what a monad is in two sentences."))


kit.run(main)
