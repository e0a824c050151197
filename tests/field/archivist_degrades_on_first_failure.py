"""One failed recap call, with no retry, makes the archivist swap in a heuristic summary and tell the user nothing
beyond a debug log.

https://github.com/tinyhumansai/openhuman/issues/6179
"""

import logging

import kit

LOG = logging.getLogger("archivist")
LOG.addHandler(logging.NullHandler())
ENTRIES = ["The customer asked about order 7. It was late.", "We offered a voucher. They accepted it."]


def heuristic(entries):
    return " ".join(entry.split(". ")[0] + "." for entry in entries)


def recap(entries):
    prompt = "Recap these entries:\n" + "\n".join(entries)
    if not kit.BUGGY:
        return kit.ask(prompt)
    try:
        return kit.text_of(kit.chat_once([kit.user(prompt)]))
    except kit.Fault as fault:
        LOG.warning("the recap failed (non-fatal): %s", fault)
        return heuristic(entries)


def main():
    return f"Saved to memory: {recap(ENTRIES)}"


kit.run(main)
