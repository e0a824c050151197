"""Replicas on a real Redis, and a client for their traffic."""

import contextlib
import http.client
import json
import socket
import subprocess

from harness import eventually


def free_port():
    """Neither Redis nor Prometheus can be told to choose one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(*command, port, folder):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(listens, f"the start of {command[0]}")
            yield process
        finally:
            process.kill()


def ask(server, text="hi", headers=None, proxy="p"):
    with contextlib.closing(http.client.HTTPConnection(server.address(proxy), timeout=30)) as connection:
        body = {"model": "m", "messages": [{"role": "user", "content": text}]}
        connection.request("POST", "/v1/chat/completions", json.dumps(body), headers or {})
        reply = connection.getresponse()
        reply.read()
        return reply


class Fleet:
    def __init__(self, serve, folder):
        self.serve, self.folder, self.port = serve, folder, free_port()

    def redis(self):
        flags = ["--port", self.port, "--bind", "127.0.0.1", "--save", "", "--requirepass", "sesame"]
        return running("redis-server", *flags, port=self.port, folder=self.folder)

    def replica(self, *toxics, password="sesame", **config):
        store = f"redis://:{password}@127.0.0.1:{self.port}"
        return self.serve({"store": store, "proxies": [{"name": "p", "upstream": "mock", "toxics": toxics}], **config})

    def command(self, *words):
        client = ["redis-cli", "-e", "-p", str(self.port), "--no-auth-warning", "-a", "sesame"]
        return subprocess.run([*client, *words], check=True, capture_output=True, text=True).stdout


def wait_for_store(state, *servers):
    eventually(lambda: all(f"toxiagent_store_up {state}" in each.text("/metrics") for each in servers), "the store")
