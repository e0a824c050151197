"""The builder discards any MCP setup error without a word, so the agent runs short of tools and nobody knows.

https://github.com/fr0ster/llm-agent/pull/120
"""

import os
import sys

import kit


def build():
    """The tools that could be set up, and warnings about the rest."""
    try:
        return kit.Mcp().tools(), []
    except kit.Fault as fault:
        if kit.BUGGY:
            return [], []
        warning = f"Warning: the MCP server at {os.environ['MCP_URL']} failed, so its tools are unavailable: {fault}"
        print(warning, file=sys.stderr)
        return [], [warning]


def main():
    tools, warnings = build()
    answer = kit.converse("\n".join(["What state is order 7 in?", *warnings]), tools)
    return "\n".join([*warnings, answer])


kit.run(main)
