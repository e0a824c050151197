"""The request timeout is shorter than a long answer takes, so such a request never completes.

https://github.com/openshift-psap/forge/pull/212
"""

import kit

# The fix allows five minutes, scaled down here. The report does not give the old limit.
TIMEOUT = 1.0 if kit.BUGGY else 3.0


def main():
    return kit.ask("Read this build log and explain why the job failed.", timeout=TIMEOUT)


kit.run(main)
