"""The client's exception keeps only an error's code, parameter and message, so the caller cannot learn which filter
category was hit.

https://github.com/openai/openai-dotnet/issues/55
"""

import json

import kit


def described(fault):
    try:
        error = json.loads(fault.body)["error"]
        text = f"HTTP {fault.status} ({error.get('code')})\nParameter: {error.get('param')}\n\n{error['message']}"
    except (ValueError, LookupError, TypeError, AttributeError):
        return str(fault)
    if not kit.BUGGY and error.get("innererror"):
        text += f"\nDetails: {json.dumps(error['innererror'])}"
    return text


def main():
    try:
        return kit.ask("Describe a scene from a thriller.")
    except kit.Fault as fault:
        if not fault.status:
            raise
        raise kit.Fault(described(fault), transient=False) from fault


kit.run(main)
