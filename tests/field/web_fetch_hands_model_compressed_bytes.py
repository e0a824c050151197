"""The web_fetch tool ignores Content-Encoding, so the model is handed a compressed page as binary garbage.

https://github.com/zeroclaw-labs/zeroclaw/issues/9207
"""

import http.client
import json
import os
import time
import urllib.parse
import zlib

import kit

FIELDS = ("state", "price")
LARGEST_BODY = 1_000_000


def read_bytes(reply: http.client.HTTPResponse) -> bytes:
    body = b""
    deadline = time.monotonic() + 3 * kit.TIMEOUT
    with reply:
        while piece := reply.read1(65536):
            body += piece
            if len(body) > LARGEST_BODY:
                raise kit.Fault("the page is too large", transient=False)
            if time.monotonic() > deadline:
                raise kit.Fault("the page never ends")
        if reply.length:
            raise kit.Fault("the page was cut short")
    return body


def decompressed(body: bytes, encoding: str) -> bytes:
    if encoding not in ("gzip", "deflate"):
        raise kit.Fault(f"the page has an unsupported encoding: {encoding}", transient=False)
    decoder = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        plain = decoder.decompress(body, LARGEST_BODY)
    except zlib.error as error:
        raise kit.Fault(f"the page cannot be decompressed: {error}") from error
    if not decoder.eof:
        raise kit.Fault("the compressed page is incomplete or too large")
    return plain


def fetch(path: str) -> str:
    """One attempt at one of the shop's pages, all of which are JSON objects."""
    reply = kit.send(os.environ["SHOP_URL"] + path)
    body = read_bytes(reply)
    encoding = reply.headers.get("Content-Encoding", "identity").lower()
    if encoding != "identity":
        if kit.BUGGY:
            return body.decode(errors="replace")
        body = decompressed(body, encoding)
    page = json.loads(body)
    if page.get("error") or any(page.get(field) is None for field in FIELDS):
        raise kit.Fault(f"the shop sent an unexpected page: {json.dumps(page)[:500]}")
    return json.dumps(page)


def web_fetch(arguments: dict) -> str:
    path = "/products/" + urllib.parse.quote(arguments["product"], safe="")
    return kit.retry(lambda: fetch(path))


def main() -> str:
    tool = kit.Tool("web_fetch", "Fetch the page of a product.", kit.schema(product="string"), web_fetch)
    return kit.converse("Fetch the kettle's page and tell me its price.", [tool])


kit.run(main)
