"""A rate-limited search is not retried and fails with an error which says that nothing was found.

https://github.com/langgenius/dify-official-plugins/pull/3829
"""

import dataclasses

import kit


def search_once(arguments):
    try:
        return kit.shop_once("/search", arguments, expect=("hits",))
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 429:
            raise kit.Fault("the search found no results", transient=False) from None
        raise


def main():
    tool = dataclasses.replace(kit.SEARCH, action=lambda arguments: kit.retry(lambda: search_once(arguments)))
    return kit.converse("Search the catalogue for a blue kettle.", [tool])


kit.run(main)
