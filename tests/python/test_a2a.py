"""The official A2A client as an outside agent, and Sideband's own SDK as the member that does its tasks."""

import json
import uuid
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, A2AClientError, ClientConfig, create_client
from a2a.client import Client as Remote
from a2a.types import TaskState
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, ParseDict

from sideband import Capability, Client, Message
from stack import PATIENCE, Team, eventually

MEMBERS = """
agents:
  - {name: lead}
  - {name: translator, role: Translates text, duties: [Keep secrets], supervisor: lead, card: [acme, zenith]}
  - {name: reviewer, supervisor: lead, card: [acme]}
  - {name: treasurer, supervisor: lead}
  - {name: acme, outside: true}
  - {name: zenith, outside: true}
limits: {grace_seconds: 0}
"""
SCHEMA = {"type": "object", "required": ["text"]}


@pytest.fixture
def team(new_team: Callable[[str], Team]) -> Team:
    return new_team(MEMBERS)


def http_options(team: Team, caller: str, *options: str) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {team.token(caller, *options)}"}
    return {"base_url": team.stack.url, "headers": headers, "timeout": PATIENCE, "trust_env": False}


@asynccontextmanager
async def connect(team: Team, caller: str, agent: str = "translator", *options: str) -> AsyncIterator[Remote]:
    async with httpx.AsyncClient(**http_options(team, caller, *options)) as http:
        yield await create_client(f"{team.stack.url}/v1/a2a/{agent}", ClientConfig(httpx_client=http))


def message(*parts: str | dict[str, Any], **fields: object) -> dict[str, Any]:
    listed = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": listed} | fields


async def send(remote: Remote, content: dict[str, Any], *, wait: bool = False) -> types.Task:
    request = {"message": content, "configuration": {"returnImmediately": not wait}}
    [response] = [response async for response in remote.send_message(ParseDict(request, types.SendMessageRequest()))]
    return response.task


async def get(remote: Remote, task: types.Task) -> types.Task:
    return await remote.get_task(types.GetTaskRequest(id=task.id))


def said(task: types.Task) -> tuple[str, str]:
    return TaskState.Name(task.status.state), "".join(part.text for part in task.status.message.parts)


def next_mail(worker: Client) -> Message:
    [mail] = worker.inbox(wait=PATIENCE).messages
    worker.mark_shown([mail.id])
    return mail


async def test_a_caller_finds_only_the_cards_that_name_it(team: Team) -> None:
    team.client("translator").announce(Capability("french", "Into French", input_schema=SCHEMA))
    async with (
        httpx.AsyncClient(**http_options(team, "acme")) as acme,
        httpx.AsyncClient(**http_options(team, "zenith")) as zenith,
    ):
        card = await A2ACardResolver(zenith, team.stack.url).get_agent_card()
        assert (card.name, card.description) == ("translator", "Translates text")
        [interface], [skill] = card.supported_interfaces, card.skills
        assert interface.url == f"{team.stack.url}/v1/a2a/translator"
        assert (interface.protocol_binding, interface.protocol_version) == ("JSONRPC", "1.0")
        assert (skill.id, skill.description.split("\n")[0]) == ("french", "Into French")
        assert json.loads(skill.description.split("Input schema:")[1]) == SCHEMA
        [required] = card.security_requirements[0].schemes
        assert card.security_schemes[required].http_auth_security_scheme.scheme == "Bearer"

        listed = await acme.get("/v1/a2a")
        # This parser, unlike the client's, refuses a field that A2A does not have.
        cards = [ParseDict(card, types.AgentCard()) for card in listed.json()]
        assert [(card.name, card.skills[0].id) for card in cards] == [("reviewer",) * 2, ("translator", "french")]
        assert "secrets" not in listed.text
        assert "reviewer, translator" in (await acme.get("/.well-known/agent-card.json")).json()["error"]["message"]

        for hidden in ("reviewer", "treasurer", "nobody"):
            assert (await zenith.get(f"/v1/a2a/{hidden}/.well-known/agent-card.json")).status_code == 404
            assert (await zenith.post(f"/v1/a2a/{hidden}", json={})).status_code == 404


async def test_a_blocking_message_returns_the_result_of_a_skill(team: Team) -> None:
    worker = team.client("translator")
    worker.announce(Capability("french", input_schema=SCHEMA))

    def work() -> Message:
        order = next_mail(worker)
        worker.finish_task(order.task, "C'est fait", output={"text": "bonjour"})
        return order

    async with connect(team, "acme") as remote:
        for content, cause in [
            (message("Translate", metadata={"skill": "german"}), "it has french"),
            (message({"data": {"txet": "hello"}}, metadata={"skill": "french"}), "the input for .french"),
        ]:
            with pytest.raises(errors.InvalidParamsError, match=cause):
                await send(remote, content)

        content = message("Translate", {"data": {"text": "hello"}}, "翻译", metadata={"skill": "french"})
        with ThreadPoolExecutor() as threads:
            working = threads.submit(work)
            task = await send(remote, content, wait=True)
        order = working.result()
        assert (order.kind, order.text, order.payload) == ("upstream", "Translate\n翻译", {"text": "hello"})
        assert task.status.state == TaskState.TASK_STATE_COMPLETED
        assert MessageToDict(task.artifacts[0])["parts"] == [{"text": "C'est fait"}, {"data": {"text": "bonjour"}}]

        assert await send(remote, content, wait=True) == task == await get(remote, task)
        assert [record.state for record in worker.tasks(all=True)] == ["accepted"]
        with pytest.raises(errors.TaskNotCancelableError):
            await remote.cancel_task(types.CancelTaskRequest(id=task.id))
        with pytest.raises(errors.UnsupportedOperationError, match="has ended"):
            await send(remote, message("More", taskId=task.id))


async def test_a_workers_question_interrupts_the_task_until_the_caller_answers(team: Team) -> None:
    worker, question = team.client("translator"), "Which of these? " + "x" * 3000
    async with connect(team, "acme") as remote:
        first = message("Translate", contextId="talk")
        task = await send(remote, first)
        assert (said(task), task.context_id) == (("TASK_STATE_SUBMITTED", ""), "talk")
        with httpx.Client(**http_options(team, "translator")) as http:
            heard = http.post("/v1/tools/inbox", json={}).json()
            http.post("/v1/inbox/shown", json={"ids": heard["ids"]}).raise_for_status()
        assert "from acme (an outside agent" in heard["text"]

        worker.take_task(int(task.id))
        worker.reply(int(task.id), "Begun")
        assert said(await get(remote, task)) == ("TASK_STATE_WORKING", "Begun")
        asked = worker.reply(int(task.id), question, ask=True)
        assert said(await send(remote, first, wait=True)) == ("TASK_STATE_INPUT_REQUIRED", question)

        with pytest.raises(errors.InvalidParamsError, match="contextId"):
            await send(remote, message("French", taskId=task.id, contextId="another"))
        answer = message("French", taskId=task.id)
        for _retry in range(2):
            assert (await send(remote, answer)).status.state == TaskState.TASK_STATE_WORKING
        mail = next_mail(worker)
        assert (mail.text, mail.reply_to) == ("French", asked.id)

        await send(remote, message("Be formal", taskId=task.id))
        further = next_mail(worker)
        assert (further.text, str(further.task)) == ("Be formal", task.id)
        worker.finish_task(int(task.id), "Bonjour")
        assert (await send(remote, answer, wait=True)).artifacts[0].parts[0].text == "Bonjour"


async def test_a_long_reply_is_whole_when_it_becomes_the_result(team: Team) -> None:
    worker, result = team.client("translator"), "Voilà. " * 1000
    async with connect(team, "acme") as remote:
        content = message("Translate")
        task = await send(remote, content)
        worker.reply(int(task.id), result)
        worker.finish_task(int(task.id), "")
        assert (await send(remote, content, wait=True)).artifacts[0].parts[0].text == result


async def test_each_way_of_ending_has_its_state(team: Team) -> None:
    worker = team.client("translator")
    async with connect(team, "acme") as remote:
        requests = [message(goal) for goal in ("cancel", "drop", "lose")]
        cancelled, dropped, lost = [await send(remote, request) for request in requests]
        for _again in range(2):
            answer = await remote.cancel_task(types.CancelTaskRequest(id=cancelled.id))
            assert said(answer) == ("TASK_STATE_CANCELED", "by acme.")
        worker.drop_task(int(dropped.id), "Not my language")
        assert said(await get(remote, dropped)) == ("TASK_STATE_REJECTED", "Not my language")

        worker.take_task(int(lost.id))
        with httpx.Client(**http_options(team, "translator")) as http:
            for step in ({"prompt": {"prompt": "Translate"}}, {"heartbeat": {"sign": "ended"}}):
                http.post("/v1/activity", json={"activities": [{"step": step}]}).raise_for_status()
        assert said(await send(remote, requests[2], wait=True)) == ("TASK_STATE_FAILED", "translator went offline")


async def test_a_caller_reaches_only_the_tasks_that_it_gave_that_member(team: Team) -> None:
    async with (
        connect(team, "acme") as acme,
        connect(team, "zenith") as zenith,
        connect(team, "acme", "reviewer") as other_card,
        connect(team, "acme", "translator", "--read-only") as onlooker,
    ):
        content = message("Translate")
        task = await send(acme, content)
        inside = team.client("lead").add_task("The team's own", assignee="translator")
        for remote, id in [(zenith, task.id), (other_card, task.id), (acme, str(inside.id)), (acme, "x")]:
            with pytest.raises(errors.TaskNotFoundError):
                await remote.get_task(types.GetTaskRequest(id=id))
            with pytest.raises(errors.TaskNotFoundError):
                await remote.cancel_task(types.CancelTaskRequest(id=id))
            with pytest.raises(errors.TaskNotFoundError):
                await send(remote, message("Stop", taskId=id))
        for remote in (zenith, other_card):
            own = await send(remote, content)
            assert [listed.id for listed in (await remote.list_tasks(types.ListTasksRequest())).tasks] == [own.id]
            assert own.id != task.id

        assert await get(onlooker, task) == task
        with pytest.raises(A2AClientError, match="read-only"):
            await send(onlooker, message("Translate"))
        team.client("owner").pause("acme", reason="Too many")
        with pytest.raises(A2AClientError, match="^(?!.*Too many).*takes nothing from acme"):
            await send(acme, message("Translate"))
    with pytest.raises(AssertionError, match="no Kafka credential"):
        team.token("acme", "--kafka")


async def test_revoking_a_token_ends_its_blocked_request(team: Team) -> None:
    worker = team.client("translator")

    def revoke() -> None:
        eventually(worker.tasks)
        team.revoke("acme")

    async with connect(team, "acme") as remote, anyio.create_task_group() as meanwhile:
        meanwhile.start_soon(anyio.to_thread.run_sync, revoke)
        with pytest.raises(A2AClientError, match="revoked"):
            await send(remote, message("Translate"), wait=True)


async def test_tasks_are_listed_by_their_latest_change_in_pages(team: Team) -> None:
    async with connect(team, "acme") as remote:

        async def listed(**request: object) -> types.ListTasksResponse:
            return await remote.list_tasks(types.ListTasksRequest(**request))

        async def ids(**request: object) -> list[str]:
            return [task.id for task in (await listed(**request)).tasks]

        requests = [message("Translate", contextId=context) for context in "aba"]
        first, second, third = [(await send(remote, request)).id for request in requests]
        team.client("translator").finish_task(int(first), "Bonjour")
        done = await send(remote, requests[0], wait=True)

        page = await listed(page_size=2)
        assert ([task.id for task in page.tasks], page.page_size, page.total_size) == ([first, third], 2, 3)
        assert not page.tasks[0].artifacts
        last = await listed(page_size=1, page_token=page.next_page_token)
        assert ([task.id for task in last.tasks], last.next_page_token) == ([second], "")
        assert await ids(context_id="a") == [first, third]
        assert await ids(status=TaskState.TASK_STATE_SUBMITTED) == [third, second]
        assert list((await listed(status_timestamp_after=done.status.timestamp, include_artifacts=True)).tasks) == [
            done
        ]


def test_what_is_malformed_or_unsupported_gets_its_code_and_adds_no_task(team: Team) -> None:
    def call(method: str, **params: object) -> str:
        return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})

    def sending(*parts: str | dict[str, Any], **fields: object) -> str:
        return call("SendMessage", message=message(*parts, **fields))

    push = {"taskPushNotificationConfig": {"url": team.stack.url}}
    cases = [
        ("{", -32700, "EOF"),
        (f"[{call('ListTasks')}]", -32600, "batches"),
        ('{"jsonrpc": "2.0", "method": "ListTasks"}', -32600, "`id`"),
        (call("ListTasks").replace("2.0", "1.0"), -32600, "jsonrpc"),
        (call("message/send"), -32601, "message/send"),
        (call("GetTask"), -32602, "`id`"),
        (call("ListTasks", pageSize=101), -32602, "pageSize"),
        (call("ListTasks", pageToken="x"), -32602, "pageToken"),
        (call("ListTasks", statusTimestampAfter="today"), -32602, "statusTimestampAfter"),
        (sending(), -32602, "empty"),
        (sending("x", role="ROLE_AGENT"), -32602, "ROLE_USER"),
        (sending({"data": 1}, {"data": 2}), -32602, "one data part"),
        (sending("x" * 70_000), -32602, "65536 bytes"),
        (sending({"data": "deep"}).replace('"deep"', "[" * 5000 + "]" * 5000), -32602, "max-json-depth"),
        (sending({"raw": "eA=="}), -32005, "files"),
        (call("SendMessage", message=message("x"), configuration=push), -32003, "push"),
        (call("ListTaskPushNotificationConfigs"), -32003, "push"),
        (call("SendStreamingMessage", message=message("x")), -32004, "streaming"),
        (call("GetExtendedAgentCard"), -32004, "extended"),
    ]
    with httpx.Client(**http_options(team, "acme")) as http:

        def post(body: str, version: str = "1.0") -> dict[str, Any]:
            return http.post("/v1/a2a/translator", content=body, headers={"A2A-Version": version}).json()

        for body, code, cause in cases:
            answer = post(body)
            assert (answer["error"]["code"], answer["id"]) == (code, None if code in (-32700, -32600) else 7), answer
            assert cause in answer["error"]["message"]
        for version in ("", "0.3", "1.1", "1"):
            assert post(sending("x"), version)["error"]["code"] == -32009
        assert post(sending("x" * (2 << 20)))["error"]["code"] == "too_large"

        nothing = {"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0}
        assert post(call("ListTasks"), "1.0.1")["result"] == nothing
        assert http.post("/v1/a2a/translator?A2A-Version=1.0", content=call("ListTasks")).json()["result"] == nothing
