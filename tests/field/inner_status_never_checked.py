"""The tool ignores the status inside a 200 reply, so a refusal upstream reaches the model as an empty success.

https://github.com/NousResearch/hermes-agent/issues/99533
"""

import json

import kit


def search_once(arguments):
    payload = json.loads(kit.shop_once("/search", arguments, expect=("hits",)))
    if not kit.BUGGY:
        status = int((payload.get("metadata") or {}).get("statusCode") or 200)
        if status >= 400:
            raise kit.Fault(f"the source answered HTTP {status}", transient=status in (408, 429) or status >= 500)
    return json.dumps({"results": payload["hits"], "error": None})


def search(arguments):
    return kit.retry(lambda: search_once(arguments))


def main():
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search)
    return kit.converse("Which kettles do we sell?", [tool])


kit.run(main)
