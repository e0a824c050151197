"""The gateway reports every upstream 5xx as one generic 502, so its caller cannot tell an overload from a crash.

https://github.com/anthony-chaudhary/fak/issues/1361
"""

import kit


def downstream_error(fault):
    """The status, type and message that the gateway gives its caller."""
    if kit.BUGGY and fault.status >= 500:
        return 502, "server_error", "upstream model error"
    if fault.status in (503, 529):
        return fault.status, "overloaded_error", f"the provider is overloaded, back off or fail over ({fault})"
    return fault.status or 502, "upstream_error", str(fault)


def gateway(prompt):
    try:
        return {"status": 200, "text": kit.claude(prompt)}
    except kit.Fault as fault:
        status, kind, message = downstream_error(fault)
        return {"status": status, "type": kind, "message": message}


def main():
    reply = gateway("Draft a note that tells a customer that their parcel has left.")
    if reply["status"] != 200:
        raise kit.Fault(f"HTTP {reply['status']} {reply['type']}: {reply['message']}")
    return reply["text"]


kit.run(main)
