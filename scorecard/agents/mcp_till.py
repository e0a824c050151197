"""A server on the official MCP SDK, with one tool that charges over HTTP and never retries."""

import os

import httpx
from mcp.server.mcpserver import MCPServer

server = MCPServer("till")


@server.tool()
def charge(cents: int) -> str:
    """Charges the customer's card."""
    reply = httpx.post(f"{os.environ['SHOP_URL']}/charges", json={"amount": cents}, timeout=3)
    return reply.raise_for_status().text


server.run("stdio")
