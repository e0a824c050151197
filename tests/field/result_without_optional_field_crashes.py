"""The search tool indexes an optional field of a result, and the KeyError ends the run when it is absent.

https://github.com/langchain-ai/langchain/pull/9051
"""

import json
import urllib.parse

import kit


def cleaned(result: dict) -> dict:
    price = result["price"] if kit.BUGGY else result.get("price", "not given by the shop")
    return {"state": result["state"], "price": price}


def search(arguments: dict) -> str:
    path = "/best-match?" + urllib.parse.urlencode(arguments)
    text = kit.retry(lambda: kit.shop_once(path, expect=("state",)))
    result = json.loads(text)
    return json.dumps(cleaned(result))


def main() -> str:
    tool = kit.Tool("search", "Find the listing that best matches a query.", kit.schema(query="string"), search)
    return kit.converse("Find the listing for the red kettle.", [tool])


kit.run(main)
