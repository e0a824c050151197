"""Calls one tool of an MCP server on standard input. Usage: stdio_client.py FLAW COMMAND...

As the official clients do, it gives the server only PATH and HOME.
"""

import json
import os
import signal
import subprocess
import sys
import time

FLAW, COMMAND = sys.argv[1], sys.argv[2:]


def call(server, number, method, **params):
    print(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=server.stdin, flush=True
    )
    for line in server.stdout:
        if line.startswith("{") or FLAW == "parses_all":
            answer = json.loads(line)
            if "error" in answer or answer["result"].get("isError"):
                sys.exit(f"The server refused: {line}")
            return answer["result"]
    while FLAW == "waits_for_the_dead":
        time.sleep(1)
    raise EOFError("The server has ended.")


def session():
    variables = {name: os.environ[name] for name in ["PATH", "HOME"]}
    server = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables)
    call(server, 1, "initialize")
    call(server, 2, "tools/list")
    print(call(server, 3, "tools/call", name="charge", arguments={})["content"][0]["text"])
    server.stdin.close()
    server.wait()


if FLAW == "none":
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("The server took too long."))
    signal.alarm(8)
try:
    session()
except (EOFError, BrokenPipeError):
    if FLAW == "none":
        sys.exit("The server has ended. The charge may or may not have been made.")
    if FLAW != "calls_again":
        raise
    time.sleep(0.2)
    session()
