"""A tool that has orders to read, and takes charges."""

import json
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Shop(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        # As at Stripe, requests with the same idempotency key are one charge.
        self.charges: set[str] = set()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The proxy cuts connections on purpose."""


class Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        self.answer(200, {"cents": 1990, "items": ["a red kettle"]})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.charges.add(self.headers.get("Idempotency-Key", str(uuid.uuid4())))
        self.answer(201, {"id": "ch_1", "status": "paid"})

    def answer(self, status: int, body: dict[str, Any]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        """The trials' own logs say what was sent."""
