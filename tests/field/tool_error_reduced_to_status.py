"""A failed HTTP tool has a short error and a detailed output, and the model is given only the short one.

https://github.com/zeroclaw-labs/zeroclaw/issues/10357
"""

import dataclasses

import kit


def reported(tool):
    """The tool, with its HTTP errors turned into a result for the model."""

    def action(arguments):
        try:
            return tool.action(arguments)
        except kit.Fault as fault:
            if not fault.status:
                raise
            short = f"Error: HTTP {fault.status}"
            return short if kit.BUGGY else f"{short}\n{fault.body[:2000]}"

    return dataclasses.replace(tool, action=action)


def main():
    tools = [reported(kit.GET_ORDER), reported(kit.SEARCH)]
    return kit.converse("Look up order 7 and find something similar.", tools)


kit.run(main)
