"""The deltas of a summary that failed midway are kept as the checkpoint, so later turns get that fragment instead of
the history.

https://github.com/danny-avila/LibreChat/pull/15913
"""

import json
import sys

import kit

HISTORY = [
    kit.user("My order is number 7, and it must go to the Leeds office."),
    {"role": "assistant", "content": "Noted: order 7 goes to the Leeds office."},
    kit.user("The building is closed on Fridays."),
    {"role": "assistant", "content": "Noted: no delivery on Fridays."},
]


def recorded(stream, part):
    """Passes the events on, and stores their text in the summary part as it arrives."""
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                part["content"] += (choice.get("delta") or {}).get("content") or ""
        yield data


def summary_round(part):
    part["content"] = ""
    reply = kit.openai_send([*HISTORY, kit.user("Summarise the conversation so far.")], stream=True)
    message, finish = kit.openai_assemble(recorded(kit.events(reply), part))
    kit.text_of(kit.openai_checked(message, finish))
    part["completed"] = True


def context(part):
    is_checkpoint = bool(part["content"]) if kit.BUGGY else part["completed"]
    if is_checkpoint:
        return [{"role": "system", "content": "Summary of the conversation: " + part["content"]}]
    return HISTORY


def main():
    part = {"content": "", "completed": False}
    try:
        kit.retry(lambda: summary_round(part), again=lambda fault: fault.transient and not part["content"])
    except kit.Fault as fault:
        print(f"the summary failed: {fault}", file=sys.stderr)
        if fault.wait:
            kit.pause(fault, 0)
    messages = [*context(part), kit.user("Where and when can my order be delivered?")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)))


kit.run(main)
