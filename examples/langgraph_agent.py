"""A LangGraph agent that hears its team between steps and broadcasts what it does, with no model call for either.

    export SIDEBAND_TOKEN=$(sideband token backend)
    export OPENAI_BASE_URL=http://127.0.0.1:8000/v1 OPENAI_API_KEY=none OPENAI_MODEL=your-model
    python examples/langgraph_agent.py "Agree on the paging format with frontend"

Any OpenAI-compatible endpoint with tool calling will do.
"""

import argparse
import asyncio
import os

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph

from sideband import AsyncClient, Heard, SidebandError, Thought, ToolCall, ToolResult


class Agent:
    """The graph's nodes. If Sideband goes down, they go on without it."""

    def __init__(self, team: AsyncClient, model: ChatOpenAI, tools: list[dict[str, object]], brief: str) -> None:
        self.team = team
        self.model = model.bind_tools(tools)
        self.brief = brief

    async def listen(self, state: MessagesState) -> MessagesState:
        # After a final answer, only mail that is worth another model call comes back.
        is_done = isinstance(state["messages"][-1], AIMessage)
        try:
            news = await self.read(await self.team.hear("idle" if is_done else "boundary"))
        except SidebandError:
            news = ""
        return {"messages": [HumanMessage(news)] if news else []}

    async def think(self, state: MessagesState) -> MessagesState:
        answer = await self.model.ainvoke([SystemMessage(self.brief), *state["messages"]])
        if answer.text:
            self.team.broadcast(Thought(answer.text))
        return {"messages": [answer]}

    async def act(self, state: MessagesState) -> MessagesState:
        answer, results = state["messages"][-1], list[AnyMessage]()
        for call in answer.tool_calls if isinstance(answer, AIMessage) else []:
            self.team.broadcast(ToolCall(call["name"], str(call["args"])))
            try:
                result = ToolResult(await self.read(await self.team.call_tool(call["name"], call["args"])))
            except SidebandError as refusal:
                # It names the verb that would work, so the model should read it.
                result = ToolResult(refusal.message, failed=True)
            self.team.broadcast(result)
            results.append(ToolMessage(result.output, tool_call_id=call["id"]))
        return {"messages": results}

    async def read(self, heard: Heard) -> str:
        await self.team.mark_shown(heard.ids)
        return heard.text


def after_listening(state: MessagesState) -> str:
    return END if isinstance(state["messages"][-1], AIMessage) else "think"


async def run(goal: str) -> str:
    async with AsyncClient.from_env() as team, team.awareness(), team.task(goal) as task:
        tools: list[dict[str, object]] = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in await team.tools()
        ]
        brief = f"{await team.brief()}\n{await team.team_block()}"
        agent = Agent(team, ChatOpenAI(model=os.environ["OPENAI_MODEL"]), tools, brief)

        graph = StateGraph(MessagesState)
        graph.add_sequence([agent.think, agent.act, agent.listen])
        graph.add_edge(START, "listen")
        graph.add_conditional_edges("listen", after_listening)

        state = await graph.compile().ainvoke(MessagesState(messages=[HumanMessage(goal)]))
        task.summary = str(state["messages"][-1].text)
        return task.summary


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("goal")
    print(asyncio.run(run(parser.parse_args().goal)))
