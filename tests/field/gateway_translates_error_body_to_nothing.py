"""The gateway feeds the JSON error body of a streamed request to its event translator, so the client gets the status
and an unexpected EOF instead of the provider's explanation.

https://github.com/agentgateway/agentgateway/issues/1340
"""

import json
from dataclasses import dataclass

import kit


@dataclass
class Relayed:
    status: int
    body: str
    length: int
    wait: float = 0.0


def translated(lines):
    return "".join(f"{line}\n" for line in lines if line.startswith("data:"))


def gateway(prompt):
    try:
        reply = kit.openai_send([kit.user(prompt)], stream=True)
    except kit.Fault as fault:
        if not fault.status or not kit.BUGGY:
            raise
        return Relayed(fault.status, translated(fault.body.splitlines()), len(fault.body), fault.wait)
    lines = []
    for data in kit.events(reply):
        if data == "[DONE]":
            break
        lines.append(f"data: {json.dumps(json.loads(data))}")
    body = translated(lines)
    return Relayed(200, body, len(body))


def client(prompt):
    relayed = gateway(prompt)
    if relayed.status != 200:
        detail = "unexpected EOF" if len(relayed.body) < relayed.length else relayed.body
        transient = relayed.status in (408, 429) or relayed.status >= 500
        raise kit.Fault(f"HTTP {relayed.status}: {detail}", transient=transient, wait=relayed.wait)
    events = [line.removeprefix("data: ") for line in relayed.body.splitlines()]
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(events)))


def main():
    return kit.retry(lambda: client("Describe our returns policy in two sentences."))


kit.run(main)
