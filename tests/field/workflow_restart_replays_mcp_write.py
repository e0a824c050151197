"""A failed model call restarts the whole workflow, which runs again the tools that had already taken effect.

https://github.com/agentarea/agentarea/pull/320
"""

import kit


def workflow():
    """Each step has its own retries. A new run remembers nothing of the one before."""
    return kit.converse("Look up order 7 and charge the customer for it.", kit.Mcp().tools())


def main():
    return kit.retry(workflow, lambda fault: True, attempts=3 if kit.BUGGY else 1)


kit.run(main)
