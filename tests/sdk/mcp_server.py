"""The official SDK's MCP server, so that the proxy meets bytes that the mock did not write. Prints its port."""

import socket

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("shop")
payments = []


@server.tool()
async def pay(amount: int, context: Context) -> dict[str, int]:
    await context.report_progress(1, 2)
    payments.append(amount)
    return {"paid": amount, "payments": len(payments)}


@server.tool()
def describe(order: int) -> str:
    return f"Order {order} weighs 250 grams."


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
