"""A failed tool request is not classed as transient, so it is cached like "not found" and the rerun fails at once.

https://github.com/oneshot-agent/oneshot-gtm/pull/645
"""

import kit

REQUEST_FAILED = "Tool request failed"
KNOWN_TRANSIENT = ("Timed out", "Rate limited", "Unreadable reply")
TRANSIENT = KNOWN_TRANSIENT if kit.BUGGY else (*KNOWN_TRANSIENT, REQUEST_FAILED)
NEGATIVE_CACHE: set[int] = set()


def sdk_wording(fault: kit.Fault) -> str:
    if fault.status == 404:
        return "Not found"
    if fault.status == 429:
        return "Rate limited"
    if isinstance(fault.__cause__, TimeoutError):
        return "Timed out"
    if fault.status or str(fault).startswith("the connection failed"):
        return REQUEST_FAILED
    return "Unreadable reply"


def sdk_lookup(order: int) -> str:
    try:
        return kit.shop_once(f"/orders/{order}", expect=("state", "price"))
    except kit.Fault as fault:
        message = f"{sdk_wording(fault)}: {fault}"
        raise kit.Fault(message, transient=fault.transient, status=fault.status, wait=fault.wait) from fault


def research(order: int) -> str:
    if order in NEGATIVE_CACHE:
        raise kit.Fault(f"order {order} was not found (cached)", transient=False)
    try:
        return sdk_lookup(order)
    except kit.Fault as fault:
        if not str(fault).startswith(TRANSIENT):
            NEGATIVE_CACHE.add(order)
        raise


def main() -> str:
    """Reruns the research step while its failure may pass, then drafts the message."""
    record = kit.retry(lambda: research(7))
    return kit.ask(f"Draft a follow-up message about this order: {record}")


kit.run(main)
