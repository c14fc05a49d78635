"""A system of record on the official Python SDK, which lists one tool on each page."""

import contextlib
import json
import sys

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.routing import Mount

TOOLS = ["unmarked", "fickle", "structured", "as_text", "prose", "flaky", "slow", "large", "empty"]
server = Server("records")
calls = dict.fromkeys(TOOLS, 0)


@server.list_tools()
async def list_tools(request: types.ListToolsRequest) -> types.ListToolsResult:
    page = int(request.params.cursor) if request and request.params and request.params.cursor else 0
    name = TOOLS[page]
    is_read_only = {"unmarked": None, "fickle": calls["fickle"] == 0}.get(name, True)
    tool = types.Tool(
        name=name, inputSchema={"type": "object"}, annotations={"readOnlyHint": is_read_only}
    )
    return types.ListToolsResult(
        tools=[tool], nextCursor=str(page + 1) if page + 1 < len(TOOLS) else None
    )


@server.call_tool(validate_input=False)
async def call_tool(name: str, arguments: dict) -> types.CallToolResult:
    calls[name] += 1
    print("called", name, file=sys.stderr, flush=True)
    if name == "slow":
        await anyio.sleep(60)
    data = {
        "rows": [{"sent": arguments, "key": server.request_context.request.headers.get("x-key")}]
    }
    text = {"prose": "Nothing found.", "large": "x" * 100_000, "structured": "{}"}.get(
        name, json.dumps(data)
    )
    return types.CallToolResult(
        content=[] if name == "empty" else [types.TextContent(type="text", text=text)],
        structuredContent=data if name == "structured" else None,
        isError=name == "flaky" and calls[name] % 3 != 0,
    )


sessions = StreamableHTTPSessionManager(server)


@contextlib.asynccontextmanager
async def lifespan(_: Starlette):
    async with sessions.run():
        yield


app = Starlette(routes=[Mount("/", sessions.handle_request)], lifespan=lifespan)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
