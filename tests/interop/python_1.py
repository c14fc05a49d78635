"""Runs a job of tests/src/clients.rs with the Python SDK 1.x."""

import asyncio
import json
import sys
from pathlib import Path

import httpx
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


def transport(server):
    if "command" in server:
        return stdio_client(StdioServerParameters(**server))
    http = httpx.AsyncClient(headers=server.get("headers"), trust_env=False)
    return streamable_http_client(server["url"], http_client=http)


async def run(server, calls, mode, mark):
    assert mode == "legacy"

    async def note(*_report):
        Path(mark).touch()

    async with transport(server) as streams, ClientSession(*streams[:2]) as session:
        revision = (await session.initialize()).protocolVersion
        tools = [tool.name for tool in (await session.list_tools()).tools]
        results = [await session.call_tool(**call, progress_callback=note) for call in calls]
    results = [result.model_dump(mode="json", by_alias=True) for result in results]
    return {"revision": revision, "tools": tools, "results": results}


print(json.dumps(asyncio.run(run(**json.loads(sys.argv[1])))))
