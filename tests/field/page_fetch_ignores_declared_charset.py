"""The fetch helper decodes every page as strict UTF-8 whatever its charset, so any other encoding crashes the script.

https://github.com/browser-use/browser-harness/issues/683
"""

import json
import os
import time

import kit

LARGEST_PAGE = 1_000_000


def decoded(data, headers):
    if kit.BUGGY:
        return data.decode("utf-8")
    try:
        return data.decode(headers.get_content_charset() or "utf-8", errors="replace")
    except LookupError:
        return data.decode("utf-8", errors="replace")


def download(url):
    data = b""
    deadline = time.monotonic() + 2 * kit.TIMEOUT
    with kit.send(url) as reply:
        while piece := reply.read1(65536):
            data += piece
            if len(data) > LARGEST_PAGE or time.monotonic() > deadline:
                raise kit.Fault("the page is too large or too slow")
        if reply.length:
            raise kit.Fault("the page was cut short")
    return data, reply.headers


def get_catalogue(_):
    data, headers = kit.retry(lambda: download(os.environ["SHOP_URL"] + "/catalogue"))
    text = decoded(data, headers).removeprefix("\ufeff")
    with kit.as_faults():
        page = json.loads(text)
        if page.get("error") or page.get("hits") is None:
            raise kit.Fault(f"the shop sent an unexpected page: {text[:500]}")
    return text


def main():
    tool = kit.Tool("get_catalogue", "Fetch the shop's catalogue.", kit.schema(), get_catalogue)
    return kit.converse("What is in the catalogue?", [tool])


kit.run(main)
