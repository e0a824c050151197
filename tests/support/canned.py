"""An upstream whose replies a test writes itself, and a plain client for the proxy in front of it."""

import http.client
import json
import struct
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SSE = "text/event-stream"
AWS_EVENTS = "application/vnd.amazon.eventstream"


@dataclass
class Message:
    """A request or a reply. A body that is not bytes is sent as JSON, and `first` ahead of it in a write of its own."""

    body: object = b""
    media_type: str = "application/json"
    status: int = 200
    headers: dict = field(default_factory=dict)
    target: str = ""
    first: bytes = b""

    def json(self):
        return json.loads(self.body)

    def events(self):
        lines = self.body.decode().splitlines()
        return [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data: {")]


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def sse(*payloads):
    return Message("".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads).encode(), SSE)


def aws_frame(name, payload):
    headers = b""
    for key, value in {":event-type": name, ":content-type": "application/json", ":message-type": "event"}.items():
        headers += bytes([len(key)]) + key.encode() + b"\x07" + struct.pack(">H", len(value)) + value.encode()
    body = encoded(payload)
    prelude = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    start = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return start + struct.pack(">I", zlib.crc32(start))


class Upstream(ThreadingHTTPServer):
    """`reply` is a message, or a function from the request to one. `requests` lists what has come."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply = Message({})
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """The proxy cuts connections on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Message(body, headers=headers, target=self.path)
        self.server.requests.append(request)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        body = encoded(reply.body)
        self.send_response(reply.status)
        length = len(reply.first + body)
        for name, value in {"content-type": reply.media_type, "content-length": length, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if reply.first:
            self.wfile.write(reply.first)
            time.sleep(0.05)
        self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Hop:
    """A served proxy named `p`, with a client for it."""

    def __init__(self, server, upstream=None):
        self.server = server
        self.upstream = upstream
        self.url = f"http://{server.address()}"

    def send(self, target, body=None, headers=None, method=None):
        """Empties the journal first, so that `exchange` gives this request's."""
        self.server.api("/journal", "DELETE")
        connection = http.client.HTTPConnection(self.server.address(), timeout=30)
        content = None if body is None else encoded(body)
        method = method or ("GET" if body is None else "POST")
        connection.request(method, target, content, {"content-type": "application/json", **(headers or {})})
        reply = connection.getresponse()
        received = {name.lower(): value for name, value in reply.getheaders()}
        return Message(reply.read(), received.get("content-type"), reply.status, received)

    def only(self, kind, attributes=None, **keys):
        self.server.api("/reset", "POST")
        self.server.add(kind, attributes, **keys)

    def exchange(self):
        return self.server.exchanges(1)[-1]

    def skip(self):
        """Why the toxic did not act on the last request, or None if it did."""
        exchange = self.exchange()
        assert len(exchange["toxics"] + exchange["skipped"]) == 1
        return exchange["skipped"][0]["reason"] if exchange["skipped"] else None

    def forwarded(self):
        return self.upstream.requests[-1].json()
