"""Runs a command in a network namespace that has only loopback, with a shop on port 9000.

A test that names a real host runs its experiment this way, so that a client which ignores the proxy reaches nothing.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

from harness import Shop

SHOP = "http://127.0.0.1:9000"
ISOLATED = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"]), sys.executable, __file__]
SET_INTERFACE_FLAGS = 0x8914
IS_UP = 1

if __name__ == "__main__":
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", IS_UP))
    shop = Shop(9000)
    code = subprocess.run(sys.argv[1:]).returncode
    print(f"The shop took {len(shop.charges)} charges.")
    sys.exit(code)
