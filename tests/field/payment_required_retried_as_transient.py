"""A 402 is retried like a passing failure, and the session ends with a generic message that never mentions billing.

https://github.com/Lexus2016/hermes-agent-evolution/issues/288
"""

import kit


def again(fault):
    return kit.BUGGY if fault.status == 402 else fault.transient


def main():
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user("Draft a note to our supplier.")])), again)
    except kit.Fault as fault:
        if fault.status != 402:
            raise
        if kit.BUGGY:
            raise kit.Fault("provider failed") from None
        raise kit.Fault(f"the account is out of credit; top it up or switch provider: {fault}") from fault


kit.run(main)
