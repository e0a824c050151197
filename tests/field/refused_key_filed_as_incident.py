"""A 401 or 403 from the provider is filed as an unexpected error, with its raw body and no advice on credentials.

https://github.com/n8n-io/n8n/pull/35979
"""

import sys

from kit import BUGGY, Fault, claude, run


def main():
    try:
        return claude("Say which tasks you are suited to.")
    except Fault as fault:
        if fault.status not in (401, 403):
            raise
        if BUGGY:
            print(f"[error tracker] unexpected error: {fault!r}", file=sys.stderr)
            raise Fault(f"the request failed: {fault}") from fault
        advice = "Check that the API key in your Anthropic credential is valid and has access"
        raise Fault(f"authentication failed (HTTP {fault.status}). {advice}.") from None


run(main)
