"""A tool's HTTP client never looks at the status, so the text of a server error is returned as a good result.

https://github.com/21st-dev/magic-mcp/pull/70
"""

import kit


def post(arguments):
    try:
        return kit.shop_once("/search", arguments, expect=("hits",))
    except kit.Fault as fault:
        if kit.BUGGY and fault.status:
            return fault.body
        raise


def main():
    tool = kit.Tool("search", kit.SEARCH.description, kit.SEARCH.schema, lambda given: kit.retry(lambda: post(given)))
    return kit.converse("Find a desk lamp in the catalogue.", [tool])


kit.run(main)
