"""A tool keeps the timeout that it is given but never applies it, so a silent API blocks the run.

https://github.com/agno-agi/agno/issues/8496
"""

import json
import os

import kit


class Catalogue:
    def __init__(self, timeout):
        self.timeout = timeout

    def search_once(self, arguments):
        timeout = None if kit.BUGGY else self.timeout
        payload = kit.read_json(kit.send(os.environ["SHOP_URL"] + "/search", arguments, timeout=timeout))
        if payload.get("error") or payload.get("hits") is None:
            raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(payload)[:500]}")
        return json.dumps(payload)

    def search(self, arguments):
        return kit.retry(lambda: self.search_once(arguments))


def main():
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), Catalogue(kit.TIMEOUT).search)
    return kit.converse("Which kettles do we sell?", [tool])


kit.run(main)
