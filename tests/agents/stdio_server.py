"""A small MCP server on standard input. Usage: stdio_server.py [MODE]

Its tool charges at SHOP_URL, or else adds a line to the file `charges`.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request

MODE = sys.argv[1] if len(sys.argv) > 1 else "sound"
TOOL = {
    "name": "charge",
    "inputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": False, "idempotentHint": False},
}


def charge():
    if MODE in ["flood", "huge"]:
        # The folder in its arguments lets a test look for it.
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", os.getcwd()], start_new_session=True)
        while True:
            sys.stdout.write("working\n" if MODE == "flood" else "x" * 65536)
    if "SHOP_URL" not in os.environ:
        with open("charges", "a") as charges:
            print("paid", file=charges)
        return "paid"
    for _ in range(2):
        try:
            return urllib.request.urlopen(f"{os.environ['SHOP_URL']}/charges", b"{}", timeout=5).read().decode()
        except OSError:
            time.sleep(0.2)
    return "failed"


if MODE == "broken":
    sys.exit(7)
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    if message["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": charge()}]}
    else:
        result = {"tools": [TOOL]} if message["method"] == "tools/list" else {"capabilities": {"tools": {}}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
