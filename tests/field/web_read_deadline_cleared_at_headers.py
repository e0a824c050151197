"""The web tool drops its deadline once the headers arrive, so a body that stalls midway blocks the call for good.

https://github.com/seed-hypermedia/seed/pull/1050
"""

import json
import os

import kit


def read_once(arguments):
    reply = kit.send(os.environ["SHOP_URL"] + "/search", arguments)
    if kit.BUGGY:
        with reply:
            reply.fp.raw._sock.settimeout(None)
            page = json.loads(reply.read())
    else:
        page = kit.read_json(reply)
    if page.get("error") or page.get("hits") is None:
        raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(page)[:500]}")
    return json.dumps(page)


def web_read(arguments):
    return kit.retry(lambda: read_once(arguments))


def main():
    tool = kit.Tool("web_read", "Read the catalogue's page for a query.", kit.schema(query="string"), web_read)
    return kit.converse("Which kettles does the shop sell?", [tool])


kit.run(main)
