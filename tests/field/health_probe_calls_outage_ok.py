"""The model health check swallows every failure but a refused credential, so an unreachable provider is reported as ok.

https://github.com/TulipFarm/tulipfarm/pull/502
"""

import kit


def verdict(fault):
    """What a failed probe means, in words of our own."""
    if fault.status in (401, 403):
        return "degraded (the provider refused the credential)"
    if kit.SPENT_QUOTA.search(fault.body):
        return "degraded (the provider's quota is spent)"
    if fault.status == 429:
        return "degraded (the provider is rate limiting requests)"
    if fault.status >= 500:
        return f"down (the provider failed with HTTP {fault.status})"
    if fault.status:
        return f"degraded (the provider rejected the probe with HTTP {fault.status})"
    if isinstance(fault.__cause__, OSError):
        return "down (the connection failed or timed out)"
    return "degraded (the provider sent no usable answer)"


def main():
    try:
        greeting = kit.ask("Greet the operator in one sentence.")
    except kit.Fault as fault:
        if kit.BUGGY and fault.status not in (401, 403):
            return "llm: ok"
        raise kit.Fault(f"llm: {verdict(fault)}", transient=False) from fault
    return f"llm: ok\n{greeting}"


kit.run(main)
