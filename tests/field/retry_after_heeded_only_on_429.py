"""Retry-After is honoured for rate limits but not for overloads, which are retried on the agent's own short schedule.

https://github.com/NousResearch/hermes-agent/pull/103722
"""

import time

import kit


def pause(fault, attempt):
    if kit.BUGGY and fault.status in (503, 529):
        time.sleep(kit.BACKOFF * 2**attempt)
    else:
        kit.pause(fault, attempt)


def main():
    return kit.retry(lambda: kit.claude_once("Summarise how refunds work."), pause=pause)


kit.run(main)
