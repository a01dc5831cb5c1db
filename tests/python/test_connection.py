"""Identity, failures and retries."""

import inspect
import json
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sideband import Accepted, AsyncClient, Client, SidebandError
from sideband._json import parse
from stack import PATIENCE, Stack, Team, eventually, free_port
from wire import Wire

TOKEN = "sba_nobody_1_" + "5e" * 24


def test_a_profile_wins_over_variables_and_no_proxy_is_used(
    team: Team, wire: Wire, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    profile = tmp_path / "profile.json"
    profile.write_text(json.dumps({"url": team.stack.url, "token": team.token("lead"), "team": team.name}))
    for name in ["SIDEBAND_PROFILE", "no_proxy", "NO_PROXY"]:
        monkeypatch.delenv(name, raising=False)
    for name in ["http_proxy", "HTTP_PROXY", "ws_proxy", "ALL_PROXY"]:
        monkeypatch.setenv(name, wire.url)
    monkeypatch.setenv("SIDEBAND_URL", team.stack.url)
    monkeypatch.setenv("SIDEBAND_TOKEN", team.token("backend"))
    with Client.from_env() as client, client.subscribe():
        me = client.me()
        assert (me.team, me.name, me.supervisor, me.channels) == (team.name, "backend", "lead", ["api"])

    monkeypatch.setenv("SIDEBAND_PROFILE", str(profile))
    with Client.from_env() as client:
        assert client.me().name == "lead"
    assert not wire.sent


@pytest.mark.parametrize("profile", [None, f'{{"token": "{TOKEN}"', f'{{"token": "{TOKEN}"}}', "[]"])
def test_a_bad_profile_is_refused_unquoted_and_nothing_stands_in_for_it(
    profile: str | None, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    path = tmp_path / "profile.json"
    if profile:
        path.write_text(profile)
    monkeypatch.setenv("SIDEBAND_PROFILE", str(path))
    monkeypatch.setenv("SIDEBAND_TOKEN", TOKEN)
    with pytest.raises(SidebandError, match="profile.json") as refusal:
        Client.from_env()
    assert TOKEN not in "".join(traceback.format_exception(refusal.value))


def test_without_a_token_the_error_says_what_to_set(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ["SIDEBAND_PROFILE", "SIDEBAND_TOKEN", "SIDEBAND_URL"]:
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SidebandError, match="SIDEBAND_TOKEN"):
        Client.from_env()
    monkeypatch.setenv("SIDEBAND_TOKEN", TOKEN)
    assert AsyncClient.from_env().url == "http://127.0.0.1:7420"


def test_each_failure_has_its_code_and_none_shows_the_token(stack: Stack) -> None:
    nowhere = f"http://127.0.0.1:{free_port()}"
    with Client(stack.url, TOKEN) as stranger, Client(nowhere, TOKEN) as cut_off:
        for code, attempt in [
            ("unauthenticated", stranger.me),
            ("unauthenticated", stranger.subscribe),
            ("unavailable", lambda: cut_off.report("done")),
            ("unavailable", cut_off.awareness),
            ("invalid", lambda: stranger.report("done", key="a\nb")),
            ("invalid", lambda: stranger.report("done", payload={1, 2})),
            ("invalid", lambda: Client(TOKEN, nowhere)),
            ("invalid", lambda: Client(nowhere, f"{TOKEN}\nx")),
        ]:
            with pytest.raises(SidebandError) as failure:
                attempt()
            assert pickle.loads(pickle.dumps(failure.value)).code == code
            assert TOKEN not in "".join([*traceback.format_exception(failure.value), repr(failure.value)])
        assert TOKEN not in repr(stranger)
    with pytest.raises(SidebandError, match="closed"):
        stranger.me()


def test_a_command_whose_verdict_is_lost_is_retried_and_takes_effect_once(team: Team, wire: Wire) -> None:
    backend, lead = team.client("backend", wire.url), team.client("lead")
    wire.loses_answers = True
    with ThreadPoolExecutor() as thread:
        sending = thread.submit(backend.report, "The API is up")
        eventually(lambda: lead.inbox(peek=True).messages)
        wire.cut()
        sent = sending.result(PATIENCE)

    assert wire.sent.count(b"POST /v1/messages") >= 2
    assert [message.id for message in lead.inbox().messages] == [sent.id]
    backend.me()
    assert f"sideband-seen: {sent.id}\r\n".encode() in wire.sent


def test_fields_that_a_later_gateway_adds_are_ignored() -> None:
    assert parse(Accepted, {"id": 7, "added_later": True}) == Accepted(7)


def test_the_blocking_client_has_every_method_of_the_async_one() -> None:
    def parameters(client: type) -> dict[str, list[str]]:
        methods = inspect.getmembers(client, inspect.isroutine)
        return {name: list(inspect.signature(method).parameters) for name, method in methods if name[0] != "_"}

    assert parameters(Client) == parameters(AsyncClient)
