"""An error status from the model API is reported without the provider's explanation, so the cause is unknown.

https://github.com/s-nagaev/chibi/pull/29
"""

import kit


def main():
    try:
        return kit.ask("Suggest a name for a tea shop.")
    except kit.Fault as fault:
        if kit.BUGGY and fault.status:
            raise kit.Fault(f"the model API answered with status {fault.status}") from fault
        raise


kit.run(main)
