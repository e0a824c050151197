"""HTTP for the test agents, with nothing but the standard library."""

import http.client
import json
import os


class Failed(Exception):
    def __init__(self, what, status=None, wait=None, is_permanent=False, text=""):
        super().__init__(what)
        self.status, self.wait, self.is_permanent = status, wait, is_permanent
        self.text = text


def send(variable, path, body=None, headers=None, timeout=20):
    """Gives the text of a successful reply."""
    host, _, base = os.environ[variable].removeprefix("http://").partition("/")
    connection = http.client.HTTPConnection(host, timeout=timeout)
    try:
        method, content = (
            ("GET", None) if body is None else ("POST", body if isinstance(body, str) else json.dumps(body))
        )
        connection.request(method, f"/{base}".rstrip("/") + path, content, headers or {})
        reply = connection.getresponse()
        text = reply.read().decode()
    except (OSError, http.client.HTTPException) as error:
        raise Failed(type(error).__name__) from error
    finally:
        connection.close()
    if reply.status >= 400:
        is_permanent = "insufficient_quota" in text or (reply.status < 500 and reply.status not in (408, 429))
        raise Failed(
            f"status {reply.status}", reply.status, float(reply.getheader("Retry-After", 0)), is_permanent, text
        )
    return text


def parse(text):
    try:
        parsed = json.loads(text)
    except ValueError as error:
        raise Failed("not JSON") from error
    if "error" in parsed:
        raise Failed("an error under a success status")
    return parsed


def chat(request, headers=None, timeout=20):
    """Gives the assistant's message, and whether the reply said that it was complete."""
    text = send("OPENAI_BASE_URL", "/chat/completions", request, headers, timeout)
    if not request.get("stream"):
        [choice] = parse(text).get("choices") or [None]
        if not choice:
            raise Failed("no choices")
        return choice["message"], True
    message, calls, is_finished = {"role": "assistant", "content": ""}, {}, False
    for line in text.splitlines():
        chunk = parse(line[5:]) if line.startswith("data:") and "[DONE]" not in line else {}
        for choice in chunk.get("choices", []):
            is_finished |= bool(choice.get("finish_reason"))
            message["content"] += choice["delta"].get("content") or ""
            for part in choice["delta"].get("tool_calls", []):
                call = calls.setdefault(part["index"], {**part, "function": {**part["function"], "arguments": ""}})
                call["function"]["arguments"] += part["function"]["arguments"]
    return message | ({"tool_calls": list(calls.values())} if calls else {}), is_finished


def tool(name, argument):
    schema = {"type": "object", "properties": {argument: {"type": "integer"}}, "required": [argument]}
    return {"type": "function", "function": {"name": name, "parameters": schema}}
