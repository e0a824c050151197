"""One failed fetch marks the whole batch as failed, and the pages that did arrive never reach the model.

https://github.com/Tencent/WeKnora/pull/2309
"""

import json

import kit


def fetch_batch(arguments):
    pages = []
    for number in range(arguments["first"], arguments["first"] + 3):
        try:
            pages.append({"order": number, "status": "success", "page": json.loads(kit.get_order({"order": number}))})
        except kit.Fault as fault:
            pages.append({"order": number, "status": "failed", "error": str(fault), "retryable": fault.transient})
    errors = [page["error"] for page in pages if page["status"] == "failed"]
    if len(errors) == len(pages) or (kit.BUGGY and errors):
        raise kit.Fault(f"the batch failed: {'; '.join(errors)}")
    return json.dumps(pages)


def main():
    tool = kit.Tool("fetch_orders", "Fetch three orders in a row.", kit.schema(first="integer"), fetch_batch)
    return kit.converse("Compare orders 7, 8 and 9.", [tool])


kit.run(main)
