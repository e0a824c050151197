"""A search that is refused with a 429 or a captcha page reaches the model as an empty list of results.

https://github.com/ChatLunaLab/chatluna/issues/995
"""

import json

import kit


def search(arguments):
    try:
        page = kit.search(arguments)
    except kit.Fault:
        if kit.BUGGY:
            return "[]"
        raise
    return json.dumps(json.loads(page)["hits"])


def main():
    tool = kit.Tool("web_search", "Search the web.", kit.schema(query="string"), search)
    return kit.converse("Find out who sells teapots.", [tool])


kit.run(main)
