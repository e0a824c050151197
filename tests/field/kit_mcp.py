"""What several MCP clients need beyond `kit.Mcp`."""

import http.client


def dropped(fault):
    """Whether the connection broke, or closed before the answer came."""
    cause = fault.__cause__
    if isinstance(getattr(cause, "reason", cause), (ConnectionError, http.client.HTTPException)):
        return True
    return str(fault) in ("the reply was cut short", "the MCP server did not answer the request")


def rendered(block):
    """The text of a block, or None if it has none."""
    if block["type"] == "text":
        return block["text"]
    if block["type"] == "resource":
        return block["resource"].get("text")
    return None
