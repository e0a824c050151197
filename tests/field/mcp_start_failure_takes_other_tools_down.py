"""One MCP client that fails to start aborts the agent's set-up, so its healthy tools cannot be used either.

https://github.com/strands-agents/harness-sdk/issues/1481
"""

import sys

import kit

PROVIDERS = {"catalogue": lambda: [kit.SEARCH], "orders": lambda: kit.Mcp().tools()}


def load():
    tools = []
    failures = []
    for name, start in PROVIDERS.items():
        try:
            tools += start()
        except kit.Fault as fault:
            if kit.BUGGY:
                raise
            failures.append(f"The {name} tools failed to load and are unavailable: {fault}")
            print(f"warning: {failures[-1]}", file=sys.stderr)
    return tools, failures


def main():
    tools, failures = load()
    return kit.converse("\n".join(["Which kettles does the shop sell?", *failures]), tools)


kit.run(main)
