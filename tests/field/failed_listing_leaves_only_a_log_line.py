"""A failed tools/list is only logged and not asked again for a minute, so the chat lacks tools with no explanation.

https://github.com/symfony/ai/issues/2538
"""

import logging
import time

import kit


class Toolbox:
    COOLDOWN = 60

    def __init__(self):
        self.client = kit.Mcp()
        self.not_before = 0.0
        self.failure = None

    def tools(self):
        if time.monotonic() < self.not_before:
            return []
        try:
            return self.client.tools()
        except kit.Fault as fault:
            logging.getLogger("mcp").error("cannot list tools: %s", fault)
            self.failure = fault
            self.not_before = time.monotonic() + self.COOLDOWN
            return []


def main():
    toolbox = Toolbox()
    tools = [kit.SEARCH, *toolbox.tools()]
    prompt = "Look up order 7 and charge the customer for it."
    if kit.BUGGY or not toolbox.failure:
        return kit.converse(prompt, tools)
    notice = f"Error: the order tools are unavailable because listing them failed: {toolbox.failure}"
    return notice + "\n" + kit.converse(f"{prompt}\n\n{notice}", tools)


kit.run(main)
