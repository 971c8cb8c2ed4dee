# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

"""`python client.py SCRIPT`: does what client.ts does, with the official Python client."""

import asyncio
import json
import sys
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitResult


async def decline(_context: object, _question: object) -> ElicitResult:
    return ElicitResult(action="decline")


def plain(model: Any) -> Any:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def visit(script: dict[str, Any]) -> dict[str, Any]:
    if script.get("url"):
        headers = {"Authorization": f"Bearer {script['token']}"}
        http = httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False)
        server = streamable_http_client(script["url"], http_client=http)
    else:
        server = StdioServerParameters(command=script["command"], args=script["args"])
    mode = "auto" if script["stateless"] else "legacy"

    async with Client(server, mode=mode, elicitation_callback=decline) as client:
        tools = plain(await client.list_tools())["tools"]
        replies = []
        for call in script["calls"]:
            try:
                replies.append(plain(await client.call_tool(call["name"], call["arguments"])))
            except MCPError as error:
                replies.append({"code": error.code, "text": error.message})
        replies += [plain(await client.get_prompt(name)) for name in script.get("prompts", [])]
        replies += [plain(await client.read_resource(uri)) for uri in script.get("resources", [])]
        return {"revision": client.protocol_version, "tools": tools, "replies": replies}


print(json.dumps(asyncio.run(visit(json.loads(sys.argv[1])))))
