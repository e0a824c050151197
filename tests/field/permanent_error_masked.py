"""A permanent error from the provider is reported as "no response, try again", which hides its cause.

https://github.com/nesquena/hermes-webui/issues/5940
"""

import kit


def main():
    try:
        return kit.ask("Summarise our returns policy.", stream=True)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status and not fault.transient:
            raise kit.Fault("The provider did not respond. Please try again.") from None
        raise


kit.run(main)
