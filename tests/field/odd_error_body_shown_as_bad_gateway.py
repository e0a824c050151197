"""A 4xx whose body does not fit the expected error schema loses its status and message and is shown as a 502.

https://github.com/kortix-ai/suna/pull/5986
"""

import json

import kit


def fits_error_schema(body):
    try:
        message = json.loads(body)["error"]["message"]
    except (ValueError, LookupError, TypeError):
        return False
    return isinstance(message, str)


def main():
    try:
        return kit.ask("Summarise the project's history.", stream=True)
    except kit.Fault as fault:
        rejected = 400 <= fault.status < 500
        if kit.BUGGY and rejected and not fits_error_schema(fault.body):
            raise kit.Fault("HTTP 502: Bad Gateway", status=502) from None
        raise


kit.run(main)
