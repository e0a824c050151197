"""The search tool indexes a results field that is absent when nothing matches, and the KeyError ends the run.

https://github.com/langchain-ai/langchain/issues/15384
"""

import json

import kit


def search(arguments: dict) -> str:
    text = kit.retry(lambda: kit.shop_once("/search", arguments))
    payload = json.loads(text)
    if not kit.BUGGY and "hits" not in payload:
        return f"No results were returned. The search service said: {text[:500]}"
    hits = payload["hits"]
    if not isinstance(hits, list):
        raise kit.Fault(f"the search results are malformed: {text[:500]}")
    return json.dumps(hits) if hits else "No results were found."


def main() -> str:
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search)
    return kit.converse("Find me a kettle.", [tool])


kit.run(main)
