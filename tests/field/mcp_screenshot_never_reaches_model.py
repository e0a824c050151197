"""Only the text blocks of an MCP result are kept, so a screenshot is dropped without a word.

https://github.com/QwenLM/Qwen-Agent/issues/628
"""

import kit
import kit_mcp

UNSENT_IMAGES: list[dict] = []


def described(block: dict) -> str:
    """The text for a block. An image is queued for the model's next turn."""
    if block["type"] == "image":
        url = f"data:{block['mimeType']};base64,{block['data']}"
        UNSENT_IMAGES.append({"type": "image_url", "image_url": {"url": url}})
        return "[an image, attached to the next message]"
    text = kit_mcp.rendered(block)
    if text is None:
        return f"[{block['type']} content that cannot be shown] {block.get('uri', '')}"
    return text


class Client(kit.Mcp):
    def text(self, result: dict) -> str:
        with kit.as_faults():
            if kit.BUGGY:
                blocks = [block for block in result["content"] if block["type"] == "text"]
            else:
                blocks = [{"type": "text", "text": described(block)} for block in result["content"]]
        return super().text({**result, "content": blocks})


def chat(messages: list[dict], **options: object) -> dict:
    if UNSENT_IMAGES:
        caption = {"type": "text", "text": "These are the images that the tools returned."}
        messages.append({"role": "user", "content": [caption, *UNSENT_IMAGES]})
        UNSENT_IMAGES.clear()
    return kit.chat(messages, **options)


def main() -> str:
    return kit.converse("Look up order 7 and describe what you see.", Client().tools(), chat)


kit.run(main)
