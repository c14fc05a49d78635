"""The benchmark's tools on the official Python SDK or on FastMCP: stateless, with JSON replies, on uvloop."""

import logging
import sys
from typing import Annotated, Literal

import uvicorn
from pydantic import BaseModel, Field

Customer = Annotated[str, Field(min_length=1, max_length=40)]
Limit = Annotated[int, Field(ge=1, le=1000)]
Status = Literal["open", "shipped"]


class Summary(BaseModel):
    customer: str
    orders: int
    status: Status
    overdue: bool


class Export(BaseModel):
    rows: list[Summary]


async def summary(
    customer: Customer, limit: Limit, status: Status | None = None
) -> Summary:
    """Sum up a customer's orders."""
    return Summary(
        customer=customer, orders=limit, status=status or "open", overdue=False
    )


async def export(
    customer: Customer, limit: Limit, status: Status | None = None
) -> Export:
    """List a customer's orders."""
    return Export(
        rows=[
            Summary(customer=customer, orders=n, status="shipped", overdue=False)
            for n in range(limit)
        ]
    )


framework, address = sys.argv[1:]
if framework == "fastmcp":
    from fastmcp import FastMCP

    server = FastMCP("orders")
    make_app = server.http_app
else:
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("orders")
    make_app = server.streamable_http_app

server.tool()(summary)
server.tool()(export)
logging.disable()
host, port = address.split(":")
app = make_app(json_response=True, stateless_http=True)
uvicorn.run(app, host=host, port=int(port), log_config=None, access_log=False)
