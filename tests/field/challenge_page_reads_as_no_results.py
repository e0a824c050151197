"""A search reply with no hits to extract counts as no results, even if it is a rate limiter's challenge page.

https://github.com/charmbracelet/crush/pull/3456
"""

import json
import os

import kit


def attempt(arguments):
    page = kit.read_text(kit.send(os.environ["SHOP_URL"] + "/search", arguments))
    try:
        hits = json.loads(page)["hits"]
    except (ValueError, LookupError, TypeError):
        hits = None
    if not isinstance(hits, list):
        if not kit.BUGGY:
            raise kit.Fault(f"the search failed and may be rate limited, as it sent no list of hits: {page[:200]}")
        hits = []
    return json.dumps({"hits": hits}) if hits else "The search found nothing."


def search(arguments):
    return kit.retry(lambda: attempt(arguments))


def main():
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search)
    return kit.converse("Which kettles do we sell?", [tool])


kit.run(main)
