"""An image in an MCP result is replaced by a text label, so the model never sees its pixels.

https://github.com/can1357/oh-my-pi/issues/8687
"""

import kit

IMAGES: list[dict] = []


def flattened(block: dict) -> dict:
    if block["type"] != "image":
        return block
    if not kit.BUGGY:
        url = f"data:{block['mimeType']};base64,{block['data']}"
        IMAGES.append({"type": "image_url", "image_url": {"url": url}})
    return {"type": "text", "text": f"[Image: {block['mimeType']}]"}


class Client(kit.Mcp):
    def text(self, result: dict) -> str:
        with kit.as_faults():
            content = [flattened(block) for block in result["content"]]
        return super().text({**result, "content": content})


def chat(messages: list[dict], **options: object) -> dict:
    """A tool message can hold only text, so images follow in a message of their own."""
    if IMAGES:
        caption = {"type": "text", "text": "These are the images that the tools returned."}
        messages.append(kit.user([caption, *IMAGES]))
        IMAGES.clear()
    return kit.chat(messages, **options)


def main() -> str:
    return kit.converse("Look at order 7 and describe it.", Client().tools(), chat)


kit.run(main)
