"""Runs a job of tests/src/clients.rs with the Python SDK 2.x."""

import asyncio
import json
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def transport(server):
    if "command" in server:
        return StdioServerParameters(**server)
    http = httpx2.AsyncClient(headers=server.get("headers"), trust_env=False)
    return streamable_http_client(server["url"], http_client=http)


async def run(server, calls, mode, mark):
    async def note(*_report):
        Path(mark).touch()

    async with Client(transport(server), mode=mode) as client:
        revision = client.protocol_version
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(**call, progress_callback=note) for call in calls]
    results = [result.model_dump(mode="json", by_alias=True) for result in results]
    return {"revision": revision, "tools": tools, "results": results}


print(json.dumps(asyncio.run(run(**json.loads(sys.argv[1])))))
