"""What Compose makes of the files, also of those that cannot be run here."""

import json
from typing import Any

import pytest
from deployment import ROOT, compose

ALL = ["replicated", "tls", "replicated-tls", "cuda", "embedded-qdrant"]


def services(*overlays: str) -> dict[str, Any]:
    return json.loads(compose("--profile", "admin", "config", "--format", "json", overlays=overlays))["services"]


def published(*overlays: str) -> set[tuple[str, str]]:
    return {(name, port["host_ip"]) for name, it in services(*overlays).items() for port in it.get("ports", [])}


def test_the_overlays_go_together() -> None:
    assert {file.stem for file in ROOT.glob("deploy/*.yml")} == set(ALL)
    together = services(*ALL)
    assert together["gateway-2"]["environment"] == together["gateway"]["environment"]
    assert "qdrant" not in together and not together["indexer"]["environment"].get("SIDEBAND_QDRANT_URL")


@pytest.mark.parametrize("overlays", [[], ["cuda"], ["embedded-qdrant"], ["replicated"]], ids=str)
def test_without_tls_only_gateways_are_published_and_on_loopback(overlays: list[str]) -> None:
    assert published(*overlays) - {("gateway-2", "127.0.0.1")} == {("gateway", "127.0.0.1")}
