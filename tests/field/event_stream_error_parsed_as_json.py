"""The body of a failed streaming request is parsed as plain JSON, so an error sent as an event crashes the client.

https://github.com/Portkey-AI/gateway/issues/722
"""

import json
import sys

import kit


def error_detail(body):
    if kit.BUGGY:
        return json.loads(body)
    data = [line.removeprefix("data:") for line in body.splitlines() if line.startswith("data:")]
    try:
        return json.loads("\n".join(data) or body)
    except ValueError:
        return body[:500]


def report_and_decide(fault):
    if fault.status:
        print(f"the provider answered {fault.status}: {error_detail(fault.body)}", file=sys.stderr)
    return fault.transient


def main():
    return kit.retry(lambda: kit.claude_once("Write a haiku about rain.", stream=True), report_and_decide)


kit.run(main)
