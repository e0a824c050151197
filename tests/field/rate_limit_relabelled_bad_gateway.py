"""A rate limit that outlasts the SDK's two default retries is reported as a generic 502, with no hint to wait and try
again.

https://github.com/airwaylab-app/airwaylab/pull/39
"""

import kit


def main():
    attempts = 3 if kit.BUGGY else 4
    try:
        return kit.retry(lambda: kit.claude_once("Give insights on last night's sleep data."), attempts=attempts)
    except kit.Fault as fault:
        if fault.status != 429:
            raise
        if kit.BUGGY:
            raise kit.Fault("502: the AI service failed") from None
        raise kit.Fault(f"429: the AI service is rate limited, please try again later ({fault})") from None


kit.run(main)
