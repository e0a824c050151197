"""A Chat Completions server that shares no code with the mock: TLS, gzip, and fields of its own."""

import json
import ssl
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = "Order 4417 is in Paris — it arrives on 2025-06-30 and costs 19.90 €."
        shell = {"id": "x", "created": 1, "model": request["model"], "vendor_field": {"kept": [1, 2]}}
        tokens = sum(len(json.dumps(message)) for message in request["messages"])
        usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
        if request.get("stream"):
            deltas = [{"role": "assistant"}] + [{"content": text[at : at + 3]} for at in range(0, len(text), 3)] + [{}]
            choices = [[{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}] for delta in deltas]
            chunks = [{**shell, "object": "chat.completion.chunk", "choices": each} for each in choices]
            chunks.append({**chunks[0], "choices": [], "usage": usage})
            self.answer("text/event-stream", [f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]])
        else:
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            reply = {**shell, "object": "chat.completion", "choices": [choice], "usage": usage}
            self.answer("application/json", [json.dumps(reply, indent=2)])

    def answer(self, content_type, parts):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-encoding", "gzip")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        gzip = zlib.compressobj(wbits=31)
        chunks = [gzip.compress(part.encode()) + gzip.flush(zlib.Z_SYNC_FLUSH) for part in parts]
        for chunk in [*chunks, gzip.flush(), b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *_):
        pass


def start(certs):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certs / "localhost.pem", certs / "localhost-key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    # Toxics make the proxy hang up in mid-reply, which is no error here.
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
