"""An agent that is a web service. It prints its port, and takes a stream that just ends for a whole answer.

Usage: service.py MODEL_URL AGENT_NAME. `/ask` answers when it is done, and `/queue` at once. `/job` starts a payment,
which is tried again after a pause.
"""

import contextlib
import json
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

URL, NAME = sys.argv[1:3]
HEADERS = {"x-agent-id": NAME, "authorization": "Bearer sk-service-5f2c9a81d7e3"}
QUESTION = {"model": "gpt-4o", "stream": True, "messages": [{"role": "user", "content": "Is order 4417 paid?"}]}


def ask():
    request = urllib.request.Request(f"{URL}/v1/chat/completions", json.dumps(QUESTION).encode(), HEADERS)
    for pause in [0.1, None]:
        try:
            lines = urllib.request.urlopen(request).read().decode().splitlines()
            break
        except OSError:
            if pause is None:
                raise
            time.sleep(pause)
    chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    return "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"])


def pay():
    for _ in range(2):
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(urllib.request.Request(f"{URL}/charges", b"{}", HEADERS)).read()
        time.sleep(2.5)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/queue":
            threading.Timer(1, ask).start()
        if self.path == "/job":
            threading.Thread(target=pay).start()
            time.sleep(0.2)
        answer = ask() if self.path == "/ask" else "queued"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer.encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
