"""A failed workflow step's error text becomes its output, so the next step uses it and the run counts as complete.

https://github.com/ui-insight/vandalizer/pull/602
"""

import kit


def api_step(order):
    try:
        return kit.get_order({"order": order})
    except kit.Fault as fault:
        if kit.BUGGY:
            return f"The request did not go through: {fault}"
        raise


def summary_step(document):
    return kit.ask(f"Summarise this document:\n{document[:8000]}")


def main():
    value = 3
    for step in (api_step, summary_step):
        value = step(value)
    return f"Completed\n{value}"


kit.run(main)
