"""Runs a command beside a stub of each provider, and then prints the requests that the stubs got.

The mock goes by the end of a path, so it answers a client whose base URL is wrong. A stub answers only its provider's
real paths, with what the mock says, and gives 404 for any other. The ports are fixed, so run this under `isolated.py`.
"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import Server

STRICT = [sys.executable, __file__]
VERTEX_PUBLISHERS = r"/v1(beta1)?/projects/[^/]+/locations/[^/]+/publishers"
GENERATE = r"(generateContent|streamGenerateContent)"

# Each provider has the port of its stub, and a pattern for the paths at which it generates text.
PROVIDERS = {
    "openai": (9001, r"/v1/(chat/completions|responses)"),
    "anthropic": (9002, r"/v1/messages"),
    "azure": (9003, r"/openai/deployments/[^/]+/chat/completions"),
    "gemini": (9004, rf"/v1(beta)?/models/[^/]+:{GENERATE}"),
    "ollama": (9005, r"/api/chat|/v1/chat/completions"),
    "vertex": (9006, rf"{VERTEX_PUBLISHERS}/(google/models/[^/]+:{GENERATE}|anthropic/models/[^/]+:rawPredict)"),
    "bedrock": (9007, r"/model/[^/]+/(converse|invoke)"),
    "bedrock-mantle": (9008, r"/anthropic/v1/messages|(/openai)?/v1/(chat/completions|responses)"),
    "cohere": (9009, r"/v2/chat"),
}
TOKEN_PORT = 9010
TOKEN_URL = f"http://127.0.0.1:{TOKEN_PORT}/token"


def url_of(provider):
    port, _ = PROVIDERS[provider]
    return f"http://127.0.0.1:{port}"


def requests_in(output):
    """Reads the provider and the target of each request, in order, from what this program printed."""
    return re.findall(r"^The stub of (\S+) got \w+ (\S+)$", output, re.MULTILINE)


class Handler(BaseHTTPRequestHandler):
    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, body, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class TokenHandler(Handler):
    """Stands in for Google's token service, which Vertex's clients call before the model."""

    def do_POST(self):
        self.read_body()
        self.answer(200, json.dumps({"access_token": "placeholder", "expires_in": 3600}).encode())


def stub_handler(provider, real_paths, mock_address, log):
    class StubHandler(Handler):
        def do_POST(self):
            log.append(f"The stub of {provider} got {self.command} {self.path}")
            body = self.read_body()
            path, _, _ = self.path.partition("?")
            if not re.fullmatch(real_paths, path):
                return self.answer(404, json.dumps({"error": {"message": f"{provider} has no {path}"}}).encode())
            mock = http.client.HTTPConnection(mock_address, timeout=30)
            mock.request(self.command, self.path, body, {"Content-Type": "application/json"})
            reply = mock.getresponse()
            self.answer(reply.status, reply.read(), reply.headers["Content-Type"])

        do_GET = do_POST

    return StubHandler


def listen(port, handler):
    server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def run_beside_stubs(command, mock_address):
    log = []
    listen(TOKEN_PORT, TokenHandler)
    for provider, (port, real_paths) in PROVIDERS.items():
        listen(port, stub_handler(provider, real_paths, mock_address, log))
    code = subprocess.run(command).returncode
    for line in log:
        print(line)
    return code


def main():
    with tempfile.TemporaryDirectory() as folder:
        mock = Server(Path(folder), {"proxies": [{"name": "p", "upstream": "mock"}]})
        try:
            return run_beside_stubs(sys.argv[1:], mock.wait_until_up().address())
        finally:
            mock.stop()


if __name__ == "__main__":
    sys.exit(main())
