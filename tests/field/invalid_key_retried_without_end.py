"""A rejected API key is retried without limit and without any backoff.

https://github.com/coder/xum/issues/544
"""

import kit


def main():
    while True:
        try:
            return kit.claude("Propose a name for this branch.", stream=True)
        except kit.Fault as fault:
            if kit.BUGGY and fault.status == 401:
                continue
            raise


kit.run(main)
