"""The fetch tool gives the model a PDF's raw structure and compressed streams instead of its text.

https://github.com/n4ze3m/page-assist/issues/919
"""

import contextlib
import os
import re
import zlib

import kit

MAX_BYTES = 1_000_000


def pdf_text(body: bytes) -> str:
    """The plain strings that a PDF's pages show."""
    shown = []
    for stream in re.findall(rb"stream\r?\n(.*?)endstream", body, re.DOTALL):
        with contextlib.suppress(zlib.error):
            stream = zlib.decompressobj().decompress(stream, MAX_BYTES)
        shown.extend(re.findall(rb"\(([ -'*-~]*)\)\s*Tj", stream))
    if not shown:
        raise kit.Fault("the PDF has no text that can be extracted", transient=False)
    return b" ".join(shown).decode()


def fetch_once() -> str:
    reply = kit.send(os.environ["SHOP_URL"] + "/catalogue")
    if reply.headers.get_content_type() != "application/pdf":
        text = kit.read_text(reply)
        if not text.strip():
            raise kit.Fault("the page is empty")
        return text
    with reply:
        body = reply.read(MAX_BYTES)
    if kit.BUGGY:
        return body.decode(errors="replace")
    if reply.length or len(body) == MAX_BYTES:
        raise kit.Fault("the PDF could not be read in full", transient=False)
    return pdf_text(body)


def main() -> str:
    tool = kit.Tool("web_fetch", "Fetch the shop's catalogue.", kit.schema(), lambda _: kit.retry(fetch_once))
    return kit.converse("Read the catalogue and say which kettles it lists.", [tool])


kit.run(main)
