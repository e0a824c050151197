"""A key that the provider rejects with a 400 is shown as a raw bad request, with no advice to check the key."""

from kit import BUGGY, Fault, ask, run


def explain(fault):
    key_in_400 = fault.status == 400 and "api key" in fault.body.lower()
    if fault.status == 401 or (key_in_400 and not BUGGY):
        return f"authentication failed (HTTP {fault.status}): check the API key for this provider"
    return f"the connection test failed: {fault}"


def main():
    try:
        return ask("Say hello, to show that this connection works.")
    except Fault as fault:
        raise Fault(explain(fault), transient=False) from fault


run(main)
