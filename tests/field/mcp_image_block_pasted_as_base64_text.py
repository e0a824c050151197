"""An image from an MCP tool is turned into a string, so the model gets truncated base64 and the user gets no image.

https://github.com/HKUDS/nanobot/pull/4542
"""

import base64
import mimetypes
import tempfile

import kit
import kit_mcp


def stored(data: str, media_type: str) -> str:
    """Saves an image and says where it is."""
    image = base64.b64decode(data, validate=True)
    with tempfile.NamedTemporaryFile(suffix=mimetypes.guess_extension(media_type), delete=False) as artifact:
        artifact.write(image)
    return f"The tool returned an image, which is saved for the user at {artifact.name}."


def described(block: dict) -> str:
    if block["type"] == "text":
        return block["text"]
    if kit.BUGGY:
        return str(block)
    if block["type"] == "image":
        return stored(block["data"], block["mimeType"])
    resource = block.get("resource") or {}
    if "blob" in resource and resource.get("mimeType", "").startswith("image/"):
        return stored(resource["blob"], resource["mimeType"])
    return kit_mcp.rendered(block) or f"[{block['type']} content that cannot be shown] {block.get('uri', '')}"


class Client(kit.Mcp):
    def text(self, result: dict) -> str:
        with kit.as_faults():
            blocks = [{"type": "text", "text": described(block)} for block in result["content"]]
        return super().text({**result, "content": blocks})


def main() -> str:
    return kit.converse("Look up order 7 and show me what came back.", Client().tools())


kit.run(main)
