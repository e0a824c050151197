"""An error that the failover classifier does not know is rethrown at once, so the remaining fallback models are never
tried.

https://github.com/openclaw/openclaw/pull/26106
"""

import kit

KNOWN = {401: "auth", 402: "billing", 403: "auth", 408: "timeout", 429: "rate limit", 503: "overload", 529: "overload"}


def classify(fault):
    return "timeout" if "timed out" in str(fault) else KNOWN.get(fault.status)


def main():
    failures = []
    for name, ask in (("openai", kit.ask), ("anthropic", kit.claude)):
        try:
            return ask("Write a greeting for a new customer.")
        except kit.Fault as fault:
            reason = classify(fault)
            if "context_length" in fault.body or (reason is None and kit.BUGGY):
                raise
            failures.append(f"{name} ({reason or 'unknown'}): {fault}")
    raise kit.Fault("every model failed: " + "; ".join(failures))


kit.run(main)
