"""Each model call of a batch gets one attempt, so a 429 loses a section or, on the summary, the whole batch.

https://github.com/juspay/xyne-spaces/pull/1634
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import kit

TEAMS = ("sales", "support")


def write(prompt):
    attempts = 1 if kit.BUGGY else kit.ATTEMPTS
    return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])), attempts=attempts)


def section(team):
    try:
        return f"{team}: {write(f'Describe the week of the {team} team.')}"
    except kit.Fault as fault:
        print(f"warning: the section on {team} failed: {fault}", file=sys.stderr)
        return f"{team}: unavailable"


def main():
    with ThreadPoolExecutor() as pool:
        sections = "\n".join(pool.map(section, TEAMS))
    summary = write(f"Sum up these sections.\n{sections}")
    return f"{sections}\nsummary: {summary}"


kit.run(main)
