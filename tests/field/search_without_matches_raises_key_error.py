"""The search tool indexes a list that the API leaves out when nothing matches, and the agent dies of a KeyError.

https://github.com/langchain-ai/langchain/pull/1118
"""

import json

import kit


def request(arguments: dict) -> dict:
    """One search. A reply with no matches has a total of 0 and no list of hits."""
    payload = json.loads(kit.shop_once("/search", arguments))
    if "hits" in payload and not isinstance(payload["hits"], list):
        raise kit.Fault("the hits are not a list")
    if not kit.BUGGY and "hits" not in payload and payload.get("total") != 0:
        raise kit.Fault(f"the search sent an unexpected reply: {json.dumps(payload)[:500]}")
    return payload


def search(arguments: dict) -> str:
    payload = kit.retry(lambda: request(arguments))
    hits = payload["hits"] if kit.BUGGY else payload.get("hits", [])
    if not hits:
        return "The search found nothing."
    return json.dumps({"hits": hits})


def main() -> str:
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search)
    return kit.converse("Which kettles are for sale?", [tool])


kit.run(main)
