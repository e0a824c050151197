"""The official SDK's MCP server on standard input. Its tool asks the client's model before it answers."""

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import SamplingMessage, TextContent

server = MCPServer("shop")


@server.tool()
async def describe(order: int, context: Context) -> str:
    await context.report_progress(1, 2)
    question = SamplingMessage(role="user", content=TextContent(type="text", text=f"Name order {order}."))
    answer = await context.session.create_message([question], max_tokens=10)
    return f"Order {order} is {answer.content.text}."


server.run()
