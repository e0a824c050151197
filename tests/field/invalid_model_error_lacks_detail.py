"""When the vendor does not know the configured model, the executor reports a bare failure that names no cause."""

import re

from kit import BUGGY, GET_ORDER, Fault, converse, run

MODEL = "gpt-test"
NO_SUCH_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|model.*(not exist|not found)", re.IGNORECASE)


def is_invalid_model(fault):
    return fault.status == 404 or bool(NO_SUCH_MODEL.search(fault.body))


def main():
    try:
        return converse("Look up order 7 and say what state it is in.", [GET_ORDER], model=MODEL)
    except Fault as fault:
        if not is_invalid_model(fault):
            raise
        if BUGGY:
            raise Fault("the agent run failed", transient=False) from None
        raise Fault(f"the vendor does not offer {MODEL}, so choose a model from its list: {fault}") from fault


run(main)
