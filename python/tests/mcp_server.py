import os

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("notes")


@server.tool(name="notes.add")
async def add(call: str, context: Context) -> str:
    await context.report_progress(1, 2)
    return f"Noted {call}"


@server.tool()
def refuse() -> str:
    raise ValueError("no")


@server.tool()
def die() -> str:
    os._exit(1)


server.run()
