"""Sound plumbing for the agents in this folder. Each agent replaces one part of it with a reported flaw."""

import codecs
import contextlib
import email.utils
import http.client
import json
import os
import re
import sys
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass

BUGGY = sys.argv[1:2] == ["buggy"]
TIMEOUT = 2.0
ATTEMPTS = 4
BACKOFF = 0.2
LONGEST_WAIT = 60.0
LONGEST_REPLY = 30.0
TURNS = 8
SPENT_QUOTA = re.compile(r"insufficient_quota|PerDay|credit balance|spend_limit|usage limits", re.IGNORECASE)


class Fault(Exception):
    """A failed step. `status` is 0 unless the server sent an error status, and `wait` is its Retry-After."""

    def __init__(self, message, *, transient=True, status=0, wait=0.0, body=""):
        super().__init__(message)
        self.transient = transient
        self.status = status
        self.wait = wait
        self.body = body


def run(main):
    """Prints what `main` returns, or exits non-zero with the reason why it could not go on."""
    if sys.argv[1:2] not in (["buggy"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} buggy|fixed")
    try:
        answer = main()
    except Fault as fault:
        sys.exit(f"error: {fault}")
    if answer is not None:
        print(answer)


# HTTP


@contextlib.contextmanager
def as_faults():
    """Turns broken connections and replies of the wrong shape into transient faults."""
    try:
        yield
    except (OSError, http.client.HTTPException) as error:
        raise Fault(f"the connection failed: {error!r}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Fault(f"the reply is malformed: {error!r}") from error


def retry_after(headers):
    """The seconds that the server asks for, whether as milliseconds, seconds or a date."""
    with contextlib.suppress(TypeError, ValueError):
        return float(headers.get("retry-after-ms")) / 1000
    with contextlib.suppress(TypeError, ValueError):
        return float(headers.get("retry-after"))
    with contextlib.suppress(TypeError, ValueError):
        return email.utils.parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time()
    return 0.0


def status_fault(reply):
    try:
        body = read_text(reply)
    except Fault:
        body = ""
    transient = reply.code in (408, 429) or reply.code >= 500
    if SPENT_QUOTA.search(body) or reply.headers.get("x-should-retry") == "false":
        transient = False
    message = f"HTTP {reply.code}: {body[:500]}"
    return Fault(message, transient=transient, status=reply.code, wait=retry_after(reply.headers), body=body)


def send(url, body=None, headers=None, timeout=TIMEOUT):
    """One POST, or one GET if there is no body. Returns the open reply."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})})
    with as_faults():
        try:
            return urllib.request.urlopen(request, timeout=timeout)
        except urllib.error.HTTPError as reply:
            raise status_fault(reply) from None


def pieces(reply):
    """The text of a reply as it arrives."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    deadline = time.monotonic() + LONGEST_REPLY
    with as_faults(), reply:
        while data := reply.read1(65536):
            if time.monotonic() > deadline:
                raise Fault("the reply never ends")
            yield decoder.decode(data)
        if reply.length:
            raise Fault("the reply was cut short")


def read_text(reply):
    """The whole body. Padding with white space is not progress."""
    text = ""
    progress = time.monotonic()
    for piece in pieces(reply):
        text += piece
        if piece.strip():
            progress = time.monotonic()
        elif time.monotonic() - progress > TIMEOUT:
            raise Fault("the reply stalled")
    return text


def read_json(reply):
    with as_faults():
        return json.loads(read_text(reply))


def lines(reply):
    rest = ""
    after_return = False
    for piece in pieces(reply):
        text = piece.removeprefix("\n") if after_return else piece
        after_return = piece.endswith("\r")
        *complete, rest = re.split(r"\r\n|\r|\n", rest + text)
        yield from complete


def is_keep_alive(data):
    """Whether an event carries nothing: a ping, an empty chunk or an MCP notification."""
    try:
        event = json.loads(data)
    except ValueError:
        return not data.strip()
    if not isinstance(event, dict) or event.get("error"):
        return False
    if "choices" in event:
        choices = event["choices"] or []
        return not any(each.get("finish_reason") or any((each.get("delta") or {}).values()) for each in choices)
    return event.get("type") == "ping" or str(event.get("method")).startswith("notifications/")


def events(reply, patience=TIMEOUT):
    """The data of each server-sent event, less keep-alives, which do not put off the deadline for content."""
    fields = []
    progress = time.monotonic()
    for line in lines(reply):
        if line.startswith("data:"):
            fields.append(line[5:].removeprefix(" "))
        elif not line:
            data = "\n".join(fields)
            fields = []
            if not is_keep_alive(data):
                yield data
                progress = time.monotonic()
        if time.monotonic() - progress > patience:
            raise Fault("the stream stalled")


def pause(fault, attempt):
    """Backs off after the attempt with this number, from 0, for at least as long as the server asked."""
    if fault.wait > LONGEST_WAIT:
        raise Fault(f"asked to wait {fault.wait:.0f} s: {fault}", transient=False, status=fault.status)
    time.sleep(max(fault.wait, BACKOFF * 2**attempt))


def retry(action, again=lambda fault: fault.transient, pause=pause, attempts=ATTEMPTS):
    for attempt in range(attempts):
        try:
            with as_faults():
                return action()
        except Fault as fault:
            if attempt == attempts - 1 or not again(fault):
                raise
            pause(fault, attempt)


# Models


def user(text):
    return {"role": "user", "content": text}


def reject_error(payload):
    """Raises the error that came inside a 200 reply, if there is one."""
    if payload.get("error"):
        text = json.dumps(payload["error"])
        permanent = SPENT_QUOTA.search(text) or re.search("invalid_request|authentication|permission", text)
        raise Fault(f"the model API reported {text}", transient=not permanent, body=text)


def openai_send(messages, timeout=TIMEOUT, **options):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": messages, **options}
    return send(url, body, {"Authorization": "Bearer test"}, timeout)


def openai_whole(reply):
    """The message and the finish reason of a reply that is not streamed."""
    payload = read_json(reply)
    reject_error(payload)
    choice = payload["choices"][0]
    return choice["message"], choice["finish_reason"]


def openai_assemble(stream):
    """The message and the finish reason, if one came, from the events of a stream."""
    message = {"role": "assistant", "content": ""}
    calls = {}
    finish = None
    for data in stream:
        if data == "[DONE]":
            break
        chunk = json.loads(data)
        reject_error(chunk)
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}
            finish = choice.get("finish_reason") or finish
            for key in ("content", "refusal"):
                if delta.get(key):
                    message[key] = message.get(key, "") + delta[key]
            for part in delta.get("tool_calls") or []:
                blank = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
                call = calls.setdefault(part["index"], blank)
                function = part.get("function") or {}
                call["id"] = part.get("id") or call["id"]
                call["function"]["name"] = function.get("name") or call["function"]["name"]
                call["function"]["arguments"] += function.get("arguments") or ""
    if calls:
        message["tool_calls"] = list(calls.values())
    return message, finish


def openai_checked(message, finish):
    """The message, if it is a complete turn that says or does something."""
    calls = message.get("tool_calls") or []
    if message.get("refusal"):
        raise Fault(f"the model refused: {message['refusal']}", transient=False)
    if finish in ("length", "content_filter"):
        raise Fault(f"the answer was cut off: {finish}", transient=False)
    if finish not in ("stop", "tool_calls"):
        raise Fault(f"the answer did not finish: {finish}")
    if finish == "tool_calls" and not calls:
        raise Fault("the tool calls are missing")
    if not calls and not (message.get("content") or "").strip():
        raise Fault("the answer is empty")
    seen = set()
    for call in calls:
        if not call["function"]["name"]:
            raise Fault("a tool call has no name")
        if not call.get("id") or call["id"] in seen:
            call["id"] = f"call_{uuid.uuid4().hex}"
        seen.add(call["id"])
    return message


def chat_once(messages, **options):
    """One attempt at an OpenAI chat completion. Pass `stream=True` to stream it."""
    with as_faults():
        reply = openai_send(messages, **options)
        message, finish = openai_assemble(events(reply)) if options.get("stream") else openai_whole(reply)
        return openai_checked(message, finish)


def chat(messages, **options):
    return retry(lambda: chat_once(messages, **options))


def text_of(message):
    """The text of a turn for which no tools were offered."""
    if message.get("tool_calls"):
        raise Fault("the model called a tool that was not offered")
    return message["content"]


def ask(prompt, **options):
    return retry(lambda: text_of(chat_once([user(prompt)], **options)))


def anthropic_send(messages, timeout=TIMEOUT, **options):
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    body = {"model": "claude-test", "max_tokens": 1024, "messages": messages, **options}
    return send(url, body, {"x-api-key": "test", "anthropic-version": "2023-06-01"}, timeout)


def anthropic_whole(reply):
    """The text and the stop reason of a reply that is not streamed."""
    payload = read_json(reply)
    reject_error(payload)
    text = "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    return text, payload["stop_reason"]


def anthropic_assemble(stream):
    """The text and the stop reason from the events of a stream. There is no reason without `message_stop`."""
    text = ""
    stop = None
    for data in stream:
        event = json.loads(data)
        reject_error(event)
        if event["type"] == "content_block_delta":
            text += event["delta"].get("text", "")
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return text, stop
    return text, None


def anthropic_checked(text, stop):
    if stop in ("max_tokens", "refusal", "model_context_window_exceeded"):
        raise Fault(f"the answer was cut off: {stop}", transient=False)
    if stop not in ("end_turn", "stop_sequence"):
        raise Fault(f"the answer did not finish: {stop}")
    if not text.strip():
        raise Fault("the answer is empty")
    return text


def claude_once(prompt, **options):
    """One attempt at a text answer from Anthropic's Messages API. Pass `stream=True` to stream it."""
    with as_faults():
        reply = anthropic_send([user(prompt)], **options)
        text, stop = anthropic_assemble(events(reply)) if options.get("stream") else anthropic_whole(reply)
        return anthropic_checked(text, stop)


def claude(prompt, **options):
    return retry(lambda: claude_once(prompt, **options))


# Tools

JSON_TYPES = {"integer": (int,), "number": (int, float), "string": (str,), "boolean": (bool,)}


@dataclass
class Tool:
    name: str
    description: str
    schema: dict
    action: Callable[[dict], str]

    def offer(self):
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}


def schema(**types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def validated(call, tools):
    """The tool that a call names, and its arguments."""
    name = call["function"]["name"]
    tool = next((each for each in tools if each.name == name), None)
    if tool is None:
        raise Fault(f"there is no tool named {name}")
    try:
        arguments = json.loads(call["function"].get("arguments") or "{}")
    except (TypeError, ValueError) as error:
        raise Fault(f"the arguments are not valid JSON: {error}") from error
    if not isinstance(arguments, dict):
        raise Fault("the arguments are not an object")
    properties = tool.schema.get("properties", {})
    for key in tool.schema.get("required", []):
        if key not in arguments:
            raise Fault(f"the argument {key} is missing")
    for key, value in arguments.items():
        if key not in properties:
            raise Fault(f"there is no argument named {key}")
        kind = properties[key].get("type")
        if type(value) not in JSON_TYPES.get(str(kind), (type(value),)):
            raise Fault(f"the argument {key} must be of type {kind}")
    return tool, arguments


def execute(call, tools):
    """What to tell the model about one call: its result, or why it failed."""
    try:
        tool, arguments = validated(call, tools)
        result = tool.action(arguments)
    except Fault as fault:
        return f"Error: {fault}"
    if len(result) > 8000:
        return result[:8000] + " [truncated]"
    return result


def converse(prompt, tools, chat=chat, execute=execute, **options):
    """The tool loop. Returns the final answer."""
    messages = [user(prompt)]
    if tools:
        options["tools"] = [tool.offer() for tool in tools]
    for _ in range(TURNS):
        message = chat(messages, **options)
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, tools)})
    raise Fault(f"no answer after {TURNS} turns", transient=False)


def shop_once(path, body=None, headers=None, expect=()):
    """One request to the shop, whose reply must have the fields in `expect`."""
    payload = read_json(send(os.environ["SHOP_URL"] + path, body, headers))
    if not isinstance(payload, dict) or payload.get("error") or any(payload.get(key) is None for key in expect):
        raise Fault(f"the shop sent an unexpected reply: {json.dumps(payload)[:500]}")
    return json.dumps(payload)


def get_order(arguments):
    return retry(lambda: shop_once(f"/orders/{arguments['order']}", expect=("state", "price")))


def search(arguments):
    return retry(lambda: shop_once("/search", arguments, expect=("hits",)))


KEYS = {}


def charge(arguments):
    """Charges under one key, however often the request or the model's call is repeated."""
    key = KEYS.setdefault(json.dumps(arguments, sort_keys=True), str(uuid.uuid4()))
    return retry(lambda: shop_once("/charges", arguments, {"Idempotency-Key": key}, expect=("id", "paid")))


GET_ORDER = Tool("get_order", "Look up an order.", schema(order="integer"), get_order)
SEARCH = Tool("search", "Search the catalogue.", schema(query="string"), search)
CHARGE = Tool("charge", "Charge the customer, in cents.", schema(amount="integer"), charge)


class Mcp:
    """A Streamable HTTP client. The protocol has no idempotency keys, so a write that may have run is not repeated."""

    READ_ONLY = ("get_order",)

    def __init__(self, variable="MCP_URL"):
        self.url = os.environ[variable] + "/mcp"
        self.last_id = 0
        self.headers = {}
        self.writes = {}
        self.connect()

    def connect(self):
        self.headers = {}
        client = {"name": "field", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        version = retry(lambda: self.exchange("initialize", hello)["protocolVersion"])
        self.headers["MCP-Protocol-Version"] = version
        retry(lambda: self.post({"method": "notifications/initialized"}).close())

    def post(self, message):
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return send(self.url, {"jsonrpc": "2.0", **message}, headers)

    def response(self, reply, wanted):
        """The message in a reply that answers the request with the id `wanted`."""
        streamed = "text/event-stream" in reply.headers.get("Content-Type", "")
        for data in events(reply) if streamed else [read_text(reply)]:
            message = json.loads(data)
            if message.get("id") == wanted and "method" not in message:
                return message
        raise Fault("the MCP server did not answer the request")

    def exchange(self, method, params):
        """One attempt at a request. Returns its result."""
        self.last_id += 1
        reply = self.post({"id": self.last_id, "method": method, "params": params})
        message = self.response(reply, self.last_id)
        if error := message.get("error"):
            raise Fault(f"MCP error {error['code']}: {error['message']}", transient=error["code"] == -32603)
        if session := reply.headers.get("Mcp-Session-Id"):
            self.headers["Mcp-Session-Id"] = session
        return dict(message["result"])

    def request(self, method, params, again=lambda fault: fault.transient):
        """A request with retries, and with a new session if the old one has expired."""
        try:
            return retry(lambda: self.exchange(method, params), again)
        except Fault as fault:
            if fault.status != 404:
                raise
        self.connect()
        return retry(lambda: self.exchange(method, params), again)

    def tools(self):
        found = {}
        params = {}
        for _ in range(20):
            page = self.request("tools/list", params)
            with as_faults():
                found.update({each["name"]: self.tool(each) for each in page["tools"]})
            if not page.get("nextCursor"):
                break
            params = {"cursor": page["nextCursor"]}
        else:
            raise Fault("the list of tools never ends", transient=False)
        if not found:
            raise Fault("the MCP server has no tools", transient=False)
        return list(found.values())

    def tool(self, listed):
        name = listed["name"]
        return Tool(name, listed.get("description", ""), listed["inputSchema"], lambda given: self.call(name, given))

    def text(self, result):
        with as_faults():
            text = "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
        if result.get("isError"):
            raise Fault(f"the tool failed: {text}", transient=False)
        if not text.strip():
            raise Fault("the tool returned nothing", transient=False)
        return text

    def call(self, name, arguments):
        params = {"name": name, "arguments": arguments}
        if name in self.READ_ONLY:
            return self.text(self.request("tools/call", params))
        key = json.dumps(params, sort_keys=True)
        if key not in self.writes:
            self.writes[key] = "Error: this call failed before and may have taken effect, so it was not repeated."
            result = self.request("tools/call", params, lambda fault: fault.transient and fault.status == 429)
            self.writes[key] = self.text(result)
        return self.writes[key]
