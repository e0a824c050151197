"""The chat displays the raw JSON body of a model server's error instead of the readable message inside it.

https://github.com/micasa-dev/micasa/issues/156
"""

import json

import kit


def readable(fault: kit.Fault) -> str:
    """The message inside an error body, or a plain description if the body has none."""
    try:
        error = json.loads(fault.body)["error"]
        return error if isinstance(error, str) else error["message"]
    except (ValueError, LookupError, TypeError):
        return "the request failed"


def main() -> str:
    try:
        return kit.ask("When should the boiler be serviced?", stream=True)
    except kit.Fault as fault:
        if not fault.status:
            raise
        detail = fault.body if kit.BUGGY else readable(fault)
        raise kit.Fault(f"the model server answered {fault.status}: {detail}") from fault


kit.run(main)
