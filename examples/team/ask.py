"""Runs one query as the holder of a key, with the official MCP client: python ask.py URL KEY SQL"""

import asyncio
import sys

from mcp import Client
from mcp.client.oauth import BearerAuth


async def ask(url: str, key: str, sql: str) -> None:
    async with Client(url, auth=BearerAuth(key)) as client:
        result = await client.call_tool("sales_query", {"sql": sql})
        print(result.content[0].text)


asyncio.run(ask(*sys.argv[1:]))
