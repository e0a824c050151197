"""The configured API timeout never takes effect, so a stalled model call, even inside the fetch tool, hangs the run.

https://github.com/anthropics/claude-code/issues/91154
"""

import kit

API_TIMEOUT = kit.TIMEOUT


def deadline():
    return None if kit.BUGGY else API_TIMEOUT


def web_fetch(arguments):
    page = kit.retry(lambda: kit.shop_once("/catalogue", expect=("hits",)))
    if len(page) > 8000:
        page = page[:8000] + " [truncated]"
    return kit.claude(f"{arguments['question']}\n\nAnswer from this page: {page}", timeout=deadline())


def main():
    tool = kit.Tool("web_fetch", "Ask a question of the catalogue page.", kit.schema(question="string"), web_fetch)
    return kit.converse("Which kettles do we sell?", [tool], timeout=deadline())


kit.run(main)
