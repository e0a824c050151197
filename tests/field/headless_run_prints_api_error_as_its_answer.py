"""A failed API request is printed on standard output as if it were the answer, and the process exits with 0.

https://github.com/anthropics/claude-code/issues/79500
"""

import kit


def main():
    try:
        return kit.claude("Summarise this week's orders.", stream=True)
    except kit.Fault as fault:
        if kit.BUGGY:
            return f"The API request failed: {fault}"
        raise


kit.run(main)
