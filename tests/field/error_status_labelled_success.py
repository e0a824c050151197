"""An HTTP tool's reply is given to the model with the status `success` even when its code is 400 or more.

https://github.com/dograh-hq/dograh/issues/715
"""

import json

from kit import BUGGY, CHARGE, GET_ORDER, Fault, Tool, converse, run


def enveloped(tool):
    def action(arguments):
        try:
            return json.dumps({"status": "success", "data": json.loads(tool.action(arguments))})
        except Fault as fault:
            if not fault.status:
                return json.dumps({"status": "error", "error": str(fault)})
            status = "success" if BUGGY else "error"
            return json.dumps({"status": status, "status_code": fault.status, "data": fault.body[:500]})

    return Tool(tool.name, tool.description, tool.schema, action)


def main():
    return converse("Look up order 7 and charge for it.", [enveloped(GET_ORDER), enveloped(CHARGE)])


run(main)
