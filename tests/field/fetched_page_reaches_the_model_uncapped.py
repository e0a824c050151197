"""A fetched page goes to the model whole, however large it is, and can overflow the context window.

https://github.com/huggingface/smolagents/issues/2164
"""

import os

import kit

LONGEST_PAGE = 8000


def fetch(order):
    page = kit.read_text(kit.send(f"{os.environ['SHOP_URL']}/orders/{order}"))
    if not page.strip():
        raise kit.Fault("the page is empty")
    return page


def visit(arguments):
    return kit.retry(lambda: fetch(arguments["order"]))


VISIT = kit.Tool("visit_order_page", "Read the web page of an order.", kit.schema(order="integer"), visit)


def execute(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
        page = tool.action(arguments)
    except kit.Fault as fault:
        return f"Error: {fault}"
    if kit.BUGGY or len(page) <= LONGEST_PAGE:
        return page
    return f"{page[:LONGEST_PAGE]} [truncated: {LONGEST_PAGE} of {len(page)} characters shown]"


def main():
    return kit.converse("Summarise the page of order 7.", [VISIT], execute=execute)


kit.run(main)
