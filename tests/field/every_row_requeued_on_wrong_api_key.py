"""An invalid API key sends every row of the batch through the retry queue five times instead of ending the run.

https://github.com/bespokelabsai/curator/issues/203
"""

import collections
import sys

import kit

ROWS = ["Write a line about rain.", "Write a line about snow.", "Write a line about wind."]
ATTEMPTS = 5


def main() -> None:
    queue = collections.deque((index, 1) for index in range(len(ROWS)))
    failures = []
    while queue:
        index, attempt = queue.popleft()
        try:
            print(f"row {index}: {kit.ask(ROWS[index])}")
        except kit.Fault as fault:
            if not kit.BUGGY or fault.status != 401:
                raise
            print(f"Request {index} failed with {fault}, attempts left {ATTEMPTS - attempt}", file=sys.stderr)
            if attempt < ATTEMPTS:
                queue.append((index, attempt + 1))
            else:
                failures.append(index)
    if failures:
        raise kit.Fault(f"{len(failures)} requests failed after {ATTEMPTS} attempts each")


kit.run(main)
