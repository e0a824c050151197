"""An OTLP collector for the soak, which only counts the spans that it is sent."""

import http.server
import json
import threading


class Collector(http.server.ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.spans = 0
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(http.server.BaseHTTPRequestHandler):
    server: Collector

    def do_POST(self) -> None:
        export = json.loads(self.rfile.read(int(self.headers["content-length"])))
        scopes = [scope for resource in export["resourceSpans"] for scope in resource["scopeSpans"]]
        self.server.spans += sum(len(scope["spans"]) for scope in scopes)
        self.send_response_only(200)
        self.send_header("content-length", "0")
        self.end_headers()
