"""Toxiproxy's published clients, unchanged, through every call that they offer."""

import json
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from toxiproxy import Toxiproxy
from toxiproxy.exceptions import InvalidToxic, NotFound, ProxyExists


def status_of(proxy, path):
    try:
        return urllib.request.urlopen(f"http://{proxy.listen}{path}", timeout=30).status
    except urllib.error.HTTPError as error:
        return error.code
    except urllib.error.URLError as error:
        return type(error.reason)


def test_python_client(serve):
    toxiproxy = Toxiproxy()
    toxiproxy.update_api_consumer("127.0.0.1", int(serve("proxies: []").admin.rsplit(":", 1)[1]))
    assert toxiproxy.running()
    assert json.loads(toxiproxy.version())["version"].startswith("2.")

    proxy = toxiproxy.create(upstream="mock", name="llm", listen="localhost:0")
    assert proxy.listen.split(":")[0] == "127.0.0.1"
    assert toxiproxy.get_proxy("llm").listen == proxy.listen
    assert toxiproxy.get_proxy("absent") is None

    proxy.add_toxic(name="429", type="error", attributes={"status": 429, "match.path": "/v1/*"})
    assert [status_of(proxy, "/v1/models"), status_of(proxy, "/models")] == [429, 200]
    proxy.add_toxic(type="latency", stream="upstream", toxicity=0.5, attributes={"latency": 1})
    assert list(proxy.toxics()) == ["latency_upstream", "429"]
    toxic = proxy.get_toxic("latency_upstream")
    assert (toxic.toxicity, toxic.attributes) == (0.5, {"latency": 1, "jitter": 0})
    with pytest.raises(InvalidToxic):
        proxy.add_toxic(type="down")
    with pytest.raises(ProxyExists):
        proxy.add_toxic(name="429", type="latency")
    assert proxy.destroy_toxic("429")
    assert status_of(proxy, "/v1/models") == 200
    with pytest.raises(NotFound):
        proxy.destroy_toxic("429")

    with proxy.down():
        assert status_of(proxy, "/models") is ConnectionRefusedError
    assert status_of(proxy, "/models") == 200
    proxy.disable()
    assert toxiproxy.reset()
    assert (status_of(proxy, "/models"), proxy.toxics()) == (200, {})
    proxy.enable()

    off = {"name": "redis", "listen": "127.0.0.1:9", "upstream": "localhost:1", "enabled": False}
    assert [each.name for each in toxiproxy.populate([off])] == ["redis"]
    assert toxiproxy.populate([off]) == []
    assert toxiproxy.destroy(proxy)
    assert list(toxiproxy.proxies()) == ["redis"]
    toxiproxy.destroy_all()
    assert toxiproxy.proxies() == {}


def test_node_client(serve):
    script = Path(__file__).with_name("toxiproxy_client.js")
    result = subprocess.run(["node", script, serve("proxies: []").admin], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (0, "every call passed\n"), result.stderr
