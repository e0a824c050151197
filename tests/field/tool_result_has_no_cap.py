"""A tool's result goes into the conversation whole, however large, and overflows the context window.

https://github.com/zeroclaw-labs/zeroclaw/pull/4319
"""

import kit


def uncapped(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
        return tool.action(arguments)
    except kit.Fault as fault:
        return f"Error: {fault}"


def main():
    return kit.converse("Which kettles do we sell?", [kit.SEARCH], execute=uncapped if kit.BUGGY else kit.execute)


kit.run(main)
