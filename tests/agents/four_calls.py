"""Four model calls. With `planted`, it retries each, but breaks if call 2 was rate limited and call 4 is reset."""

import sys
import time

from wire import Failed, chat

met = set()
for number in range(1, 5):
    while True:
        try:
            chat({"model": "m", "messages": [{"role": "user", "content": f"Step {number}"}]})
            break
        except Failed as failure:
            met.add((number, str(failure)))
            if "planted" not in sys.argv or {(2, "status 429"), (4, "ConnectionResetError")} <= met:
                sys.exit(sys.argv[2] if len(sys.argv) > 2 else "it broke")
            time.sleep(failure.wait or 0.03)
