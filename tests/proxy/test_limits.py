"""Input past each limit, to a proxy whose memory is capped. Each gets its outcome, and the proxy lives."""

import http.client
import json
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import eventually

MIB = 1 << 20
CAP = 256 * MIB
LIMITS = {"body": "16MiB", "held": "48MiB", "event": "4MiB"}


def bomb():
    packer = zlib.compressobj(1, wbits=31)
    return b"".join([packer.compress(b'{"a": "'), *(packer.compress(b"0" * MIB) for _ in range(400)), packer.flush()])


class Origin(BaseHTTPRequestHandler):
    """Sends its server's `pieces`."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        for name, value in {"Content-Type": "application/json", **self.server.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        *start, last = self.server.pieces
        self.wfile.writelines(start)
        self.server.together.wait(120)
        self.wfile.write(last)

    def log_message(self, *_):
        pass


@pytest.fixture
def origin():
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Origin) as server:
        server.headers, server.together = {}, threading.Barrier(1)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def proxy(serve, origin):
    toxics = [{"name": "lie", "type": "hallucination"}]
    config = {"name": "p", "upstream": f"http://127.0.0.1:{origin.server_port}", "toxics": toxics}
    # The cap counts address space, of which the allocator would otherwise reserve a great deal ahead.
    capped = ["prlimit", f"--data={CAP}", "env", "MIMALLOC_ARENA_RESERVE=32MiB"]
    server = serve({"limits": LIMITS, "proxies": [config]}, "--workers", "1", wrapper=capped)
    yield server
    origin.pieces, origin.headers, origin.together = [b'{"price": 1990}'], {}, threading.Barrier(1)
    assert not passes_untouched(server, origin), "the toxic fires again"


def passes_untouched(proxy, origin, path="/tool"):
    connection = http.client.HTTPConnection(proxy.address(), timeout=120)
    connection.request("POST", path, json.dumps({"model": "m", "messages": [{"role": "user", "content": "hi"}]}))
    reply, sent, received = connection.getresponse(), 0, 0
    assert reply.status == 200
    for piece in origin.pieces:
        sent = zlib.crc32(piece, sent)
    while piece := reply.read(MIB):
        received = zlib.crc32(piece, received)
    return sent == received


def skips(proxy, count=1):
    return [skip["reason"] for each in proxy.exchanges(count) for skip in each.get("skipped", [])]


def test_a_body_larger_than_the_memory(proxy, origin):
    origin.pieces = [b'{"price": 1, "a": "', *[b"x" * MIB] * 300, b'"}']
    assert passes_untouched(proxy, origin) and skips(proxy) == ["too_large"]


def test_a_body_that_decompresses_to_more(proxy, origin):
    origin.pieces, origin.headers = [bomb()], {"Content-Encoding": "gzip"}
    assert passes_untouched(proxy, origin) and skips(proxy) == ["too_large"]


def test_an_event_larger_than_the_memory(proxy, origin):
    origin.pieces, origin.headers = [b"data: ", *[b"x" * MIB] * 300, b"\n\n"], {"Content-Type": "text/event-stream"}
    assert passes_untouched(proxy, origin, "/v1/chat/completions") and skips(proxy) == ["too_large"]


def test_json_nested_a_million_deep(proxy, origin):
    origin.pieces = [b'{"price": 1, "a":' + b"[" * MIB + b"]" * MIB + b"}"]
    assert passes_untouched(proxy, origin) and len(skips(proxy)) == 1


def test_many_large_bodies_at_once(proxy, origin):
    origin.pieces, origin.together = [b'{"price": 1990, "a": "', *[b"x" * MIB] * 15, b'"}'], threading.Barrier(24)
    with ThreadPoolExecutor(24) as pool:
        untouched = sum(pool.map(lambda _: passes_untouched(proxy, origin), range(24)))
    assert untouched >= 18 and skips(proxy, 24) == ["too_large"] * untouched


def test_a_head_past_its_cap(proxy):
    host, port = proxy.address().split(":")
    with socket.create_connection((host, int(port)), timeout=30) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: h\r\nX: " + b"x" * (4 * MIB))
        assert client.recv(12) == b"HTTP/1.1 431"


def test_a_config_whose_aliases_multiply(proxy):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    (proxy.folder / "proxies.yaml").write_text("\n".join(["k0: &k0 [x]", *levels]))
    eventually(lambda: "alias" in proxy.log(), "the refusal")
