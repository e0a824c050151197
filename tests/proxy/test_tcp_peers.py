"""A real Redis behind a TCP proxy, and real WebSockets behind an HTTP one."""

import socket
import subprocess
import time

import pytest
from harness import eventually
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect


def redis_cli(port, *command, timeout=30):
    return subprocess.run(
        ["redis-cli", "-p", port, *command], capture_output=True, text=True, timeout=timeout
    ).stdout.strip()


@pytest.fixture
def redis_port(tmp_path):
    # Redis takes port 0 to mean no TCP at all.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as redis:
        try:
            eventually(lambda: redis_cli(port, "PING") == "PONG", "Redis' start")
            yield port
        finally:
            redis.kill()


def test_redis_sees_latency_a_partition_and_its_healing(serve, redis_port):
    server = serve({"proxies": [{"name": "p", "upstream": f"127.0.0.1:{redis_port}"}]})
    port = server.address().split(":")[1]
    assert redis_cli(port, "SET", "turn", "1") == "OK"

    server.add("latency", {"latency": 300})
    start = time.monotonic()
    assert redis_cli(port, "GET", "turn") == "1"
    assert time.monotonic() - start >= 0.3
    server.remove()

    # Upstream the write never arrives. Downstream it lands, and only its reply is lost.
    for stream, value in [("upstream", "1"), ("downstream", "2")]:
        server.add("timeout", stream=stream)
        with pytest.raises(subprocess.TimeoutExpired):
            redis_cli(port, "INCR", "turn", timeout=1)
        server.remove()
        assert redis_cli(port, "GET", "turn") == value


def test_a_websocket_is_tunnelled_and_takes_only_wire_toxics(serve, websocket_url):
    server = serve({"proxies": [{"name": "p", "upstream": websocket_url}]})
    server.add("hallucination")
    with connect(f"ws://{server.address()}/v1/responses") as websocket:
        for message in ['{"total": 12}', bytes(range(256)) * 2000]:
            websocket.send(message)
            assert websocket.recv(30) == message
        [exchange] = server.exchanges(1)
        assert (exchange["status"], exchange["outcome"], exchange["skipped"][0]["reason"]) == (101, "ok", "upgraded")

        server.add("reset_peer", name="elsewhere", match={"path": "/other"})
        server.add("latency", {"latency": 200}, name="slow", match={"path": "/v1/*"})
        start = time.monotonic()
        websocket.send("later")
        assert websocket.recv(30) == "later"
        assert time.monotonic() - start >= 0.2

        server.add("reset_peer", name="cut", stream="upstream")
        websocket.send("never")
        with pytest.raises(ConnectionClosedError):
            websocket.recv(30)


def test_error_timeout_and_latency_act_on_the_handshake(serve, websocket_url):
    server = serve({"proxies": [{"name": "p", "upstream": websocket_url}]})
    url = f"ws://{server.address()}/live"
    server.add("error", {"status": 429, "retry_after": 7})
    with pytest.raises(InvalidStatus) as refusal:
        connect(url)
    assert (refusal.value.response.status_code, refusal.value.response.headers["retry-after"]) == (429, "7")
    server.remove()

    server.add("timeout")
    with pytest.raises(TimeoutError):
        connect(url, open_timeout=0.3)
    server.remove()

    # One draw is for the handshake and the frames together.
    server.add("latency", {"latency": 200}, when={"first": 1})
    start = time.monotonic()
    with connect(url) as websocket:
        assert time.monotonic() - start >= 0.2
        websocket.send("slow")
        assert websocket.recv(30) == "slow" and time.monotonic() - start >= 0.4
    stats = server.api("/proxies/p/toxics/t")["stats"]
    assert (stats["matched"], stats["injected"]) == (1, 1)


def test_websocket_drop_closes_with_no_close_frame(serve, websocket_url):
    server = serve({"proxies": [{"name": "p", "upstream": websocket_url}]})
    # A server's frame of three letters has five bytes.
    server.add("websocket_drop", {"at": 5})
    with connect(f"ws://{server.address()}/", compression=None) as websocket:
        websocket.send("one")
        assert websocket.recv(30) == "one"
        websocket.send("two")
        with pytest.raises(ConnectionClosedError) as closed:
            websocket.recv(30)
        assert closed.value.rcvd is None


def test_a_responses_websocket_can_be_refused_so_that_its_client_uses_http(serve, websocket_url):
    live = {"name": "live", "upstream": websocket_url, "websocket": "refuse"}
    server = serve({"proxies": [{"name": "mock", "upstream": "mock"}, live]})
    for proxy in ["mock", "live"]:
        with pytest.raises(InvalidStatus) as refusal:
            connect(f"ws://{server.address(proxy)}/v1/responses")
        assert refusal.value.response.status_code == 426
    assert [each["outcome"] for each in server.exchanges(2)] == ["ok", "ok"]
