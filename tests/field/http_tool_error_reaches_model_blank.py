"""When an HTTP tool gets a 4xx or 5xx status, the model is handed an empty body in place of the API's explanation.

https://github.com/n8n-io/n8n/issues/29528
"""

import kit


def request_order(arguments):
    try:
        return kit.get_order(arguments)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status >= 400:
            return ""
        raise


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), request_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
