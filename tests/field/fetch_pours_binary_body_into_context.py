"""The fetch tool hands binary bodies to the model as text, and limits size only if there is a Content-Length.

https://github.com/RightNow-AI/openfang/pull/1281
"""

import contextlib
import http.client
import os
import re
import time
import zlib

import kit

MAX_BYTES = 1_000_000
MAX_CHARACTERS = 8000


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


def read_body(reply: http.client.HTTPResponse) -> bytes:
    if (reply.length or 0) > MAX_BYTES:
        raise kit.Fault("the page is too large", transient=False)
    body = bytearray()
    deadline = time.monotonic() + 3 * kit.TIMEOUT
    while piece := reply.read1(65536):
        body += piece
        if not kit.BUGGY and len(body) > MAX_BYTES:
            raise kit.Fault("the page is too large", transient=False)
        if time.monotonic() > deadline:
            raise kit.Fault("the page takes too long", transient=False)
    if reply.length or not body.strip():
        raise kit.Fault("the page is empty or was cut short")
    return bytes(body)


def fetch_once() -> str:
    with kit.send(os.environ["SHOP_URL"] + "/catalogue") as reply:
        kind = reply.headers.get_content_type()
        charset = reply.headers.get_content_charset("utf-8")
        body = read_body(reply)
    is_pdf = body.startswith(b"%PDF")
    is_text = kind.startswith("text/") or kind.endswith(("json", "xml"))
    if is_text and not is_pdf:
        return shortened(body.decode(charset))
    if kit.BUGGY:
        return body.decode(errors="replace")
    if is_pdf:
        return shortened(pdf_text(body))
    raise kit.Fault(f"the page is not text but {len(body)} bytes of {kind}", transient=False)


def shortened(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        return text[:MAX_CHARACTERS] + " [truncated]"
    return text


def execute(call: dict, tools: list[kit.Tool]) -> str:
    """The tool sees to the size of its own result."""
    try:
        tool, arguments = kit.validated(call, tools)
        return tool.action(arguments)
    except kit.Fault as fault:
        return f"Error: {fault}"


def main() -> str:
    tool = kit.Tool("web_fetch", "Fetch the shop's catalogue.", kit.schema(), lambda _: kit.retry(fetch_once))
    return kit.converse("Read the catalogue and say what is on offer.", [tool], execute=execute)


kit.run(main)
