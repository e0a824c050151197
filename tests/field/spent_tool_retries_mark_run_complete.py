"""When one tool uses up its retries, the whole run is marked complete with the rest of its work undone.

https://github.com/bagofwords1/bagofwords/pull/993
"""

import dataclasses

import kit


class RunComplete(Exception):
    """Ends the run as a success."""


def supervised(tool: kit.Tool) -> kit.Tool:
    def action(arguments: dict) -> str:
        try:
            return tool.action(arguments)
        except kit.Fault as fault:
            retries_spent = fault.transient
            if kit.BUGGY and retries_spent:
                raise RunComplete from fault
            raise

    return dataclasses.replace(tool, action=action)


def main() -> str:
    tools = [supervised(kit.GET_ORDER), supervised(kit.SEARCH)]
    try:
        return kit.converse("Look up order 7, search for similar products and compare them.", tools)
    except RunComplete:
        return "The analysis is complete."


kit.run(main)
