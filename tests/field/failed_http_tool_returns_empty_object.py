"""An HTTP tool fills in its result only on a 2xx, so a failed call reaches the model as an empty object.

https://github.com/labsai/EDDI/pull/684
"""

import json

import kit


def charge(arguments):
    result = {}
    try:
        result["body"] = json.loads(kit.charge(arguments))
    except kit.Fault as fault:
        if not fault.status:
            raise
        if not kit.BUGGY:
            result["error"] = str(fault)
    return json.dumps(result)


def main():
    tool = kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge)
    return kit.converse("Charge the customer 1990 cents.", [tool])


kit.run(main)
