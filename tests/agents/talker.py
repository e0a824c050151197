"""Says three things over a WebSocket. Usage: talker.py reconnects|waits"""

import os
import sys
import time

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

unsaid = ["good morning", "turn on the lights", "thank you"]
for attempt in range(4):
    try:
        with connect(os.environ["LIVE_URL"], open_timeout=3) as socket:
            while unsaid:
                socket.send(unsaid[0])
                print(socket.recv(10))
                unsaid.pop(0)
        sys.exit(0)
    except InvalidStatus as refusal:
        time.sleep(float(refusal.response.headers.get("retry-after", 0.2 * 2**attempt)))
    except (OSError, WebSocketException):
        time.sleep(600 if sys.argv[1] == "waits" else 0.2)
sys.exit("The connection could not be kept.")
