"""A search's rate limit goes only to the log, and the model is handed an empty list of results.

https://github.com/Gitlawb/openclaude/issues/994
"""

import dataclasses
import json
import logging

import kit


def search(arguments):
    try:
        return kit.search(arguments)
    except kit.Fault as fault:
        logging.getLogger("search").warning("the provider failed: %s", fault)
        if kit.BUGGY and fault.status == 429:
            return json.dumps({"hits": []})
        raise


def main():
    return kit.converse("Search the catalogue for a blue kettle.", [dataclasses.replace(kit.SEARCH, action=search)])


kit.run(main)
