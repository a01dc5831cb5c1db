"""The official MCP client against both of Sideband's transports."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from stack import PATIENCE, Team, eventually

VERBS = {"direct", "report", "pair", "consult", "tell", "post"}


@asynccontextmanager
async def connect(team: Team, member: str, transport: str, mode: str, *options: str) -> AsyncIterator[mcp.Client]:
    token = team.token(member, *options)
    async with httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE, trust_env=False
    ) as http:
        if transport == "stdio":
            identity = {"SIDEBAND_URL": team.stack.url, "SIDEBAND_TOKEN": token}
            server = mcp.StdioServerParameters(command=team.stack.binary, args=["mcp"], env=identity)
        else:
            server = streamable_http_client(f"{team.stack.url}/mcp", http_client=http)
        async with mcp.Client(server, mode=mode) as client:
            yield client


async def names(client: mcp.Client) -> set[str]:
    return {tool.name for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_an_agent_lists_and_calls_the_tools_that_its_position_allows(team: Team, transport: str) -> None:
    async with (
        connect(team, "lead", transport, "auto") as lead,
        # With the handshake of the protocol's earlier versions, which harnesses still use.
        connect(team, "frontend", transport, "legacy") as frontend,
        connect(team, "backend", transport, "auto", "--read-only") as onlooker,
    ):
        assert await names(lead) & VERBS == {"direct", "report", "consult", "post"}
        assert await names(frontend) & VERBS == {"report", "consult", "tell"}
        assert await names(onlooker) == {"board", "recall", "reuse", "get", "more"}

        assert not (await lead.call_tool("direct", {"to": "frontend", "text": "Add a cart", "ask": True})).is_error
        [heard] = (await frontend.call_tool("inbox")).content
        assert heard.text.startswith("[upstream ") and "from lead" in heard.text and "> Add a cart" in heard.text
        mailbox = team.client("frontend")
        eventually(lambda: not mailbox.inbox(peek=True).messages)

        refused = await frontend.call_tool("direct", {"to": "lead", "text": "Do my work"})
        assert refused.is_error and "report" in refused.content[0].text

        await frontend.call_tool("status", {"goal": "Build the cart"})
        assert "Build the cart" in (await onlooker.call_tool("board")).content[0].text
