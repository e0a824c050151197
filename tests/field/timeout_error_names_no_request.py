"""The error for a model call that timed out carries no request id, so it cannot be traced at the provider.

https://github.com/agentscope-ai/agentscope-java/issues/3147
"""

import os
import uuid

import kit


def timed_out(fault):
    return not fault.status and ("timed out" in str(fault) or "stalled" in str(fault))


def attempt(prompt):
    request_id = str(uuid.uuid4())
    body = {"model": "gpt-test", "messages": [kit.user(prompt)], "stream": True}
    headers = {"Authorization": "Bearer test", "X-Client-Request-Id": request_id}
    try:
        reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
        request_id = reply.headers.get("x-request-id") or request_id
        return kit.text_of(kit.openai_checked(*kit.openai_assemble(kit.events(reply))))
    except kit.Fault as fault:
        if not timed_out(fault):
            raise
        message = f"the model request timed out after {kit.TIMEOUT:.0f} s"
        raise kit.Fault(message if kit.BUGGY else f"{message} (request id {request_id})") from fault


def main():
    return kit.retry(lambda: attempt("Summarise our returns policy."))


kit.run(main)
