"""The gateway records a request that was rejected through the caller's own mistake as an error of the provider.

https://github.com/theopenco/llmgateway/pull/1157
"""

import json
import sys

import kit

CALLER_STATUSES = (400, 413, 422)


def blame(fault):
    if not kit.BUGGY and fault.status in CALLER_STATUSES and not kit.SPENT_QUOTA.search(fault.body):
        return "client_error"
    return "provider_error"


def main():
    try:
        return kit.ask("Explain the returns policy in two sentences.")
    except kit.Fault as fault:
        print(json.dumps({"event": blame(fault), "provider": "openai", "status": fault.status}), file=sys.stderr)
        raise


kit.run(main)
