"""What the containers may do and see, and what of them can be reached."""

import os
import socket
import sys
from http import HTTPStatus
from http.client import HTTPConnection

import pytest
from deployment import HAS_QDRANT_SERVER, HOST, IS_REPLICATED, compose, containers, output, service_of, shell

pytestmark = pytest.mark.usefixtures("running")
PLAIN_PORT = int(os.environ["SIDEBAND_PORT"])


def test_only_tls_ports_are_published_beyond_loopback() -> None:
    expected = {("gateway", "127.0.0.1", "7420/tcp"), ("gateway", HOST, "7443/tcp"), ("kafka", HOST, "9094/tcp")}
    if IS_REPLICATED:
        copies = {"gateway": ["gateway-2"], "kafka": ["kafka-2", "kafka-3"]}
        expected |= {(copy, address, port) for name, address, port in expected for copy in copies[name]}
    assert expected == {
        (service_of(container), binding["HostIp"], port)
        for container in containers()
        for port, bindings in container["NetworkSettings"]["Ports"].items()
        for binding in bindings or []
    }


def test_plain_http_answers_on_the_host_and_not_from_outside() -> None:
    ask = f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {PLAIN_PORT}); c.request('GET', '/readyz')"
    on_host = ["nsenter", f"--net={os.environ['ENGINE_NETWORK']}", sys.executable, "-c"]
    assert output(*on_host, f"{ask}; print(c.getresponse().status)") == "200"

    with pytest.raises(OSError):
        socket.create_connection((HOST, PLAIN_PORT), timeout=5)
    plain = HTTPConnection(HOST, 7443, timeout=30)
    plain.request("GET", "/readyz")
    assert plain.getresponse().status == HTTPStatus.UPGRADE_REQUIRED


def test_no_container_is_root_or_has_a_capability() -> None:
    for container in containers():
        assert container["Config"]["User"].partition(":")[0] not in ("", "0", "root"), service_of(container)
        assert container["HostConfig"]["ReadonlyRootfs"]
        if container["State"]["Running"]:
            lines = output("docker", "exec", container["Id"], "cat", "/proc/1/status").splitlines()
            status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
            assert "0" not in status["Uid"] and int(status["CapBnd"][0], 16) == 0 and status["NoNewPrivs"] == ["1"]


def test_secrets_are_only_where_they_are_needed() -> None:
    found = shell("admin", "cd /run/secrets/originals && grep -s . * || true")
    secrets = dict(line.split(":") for line in found.splitlines())
    assert len(set(secrets.values())) == len(secrets) >= 10

    command_lines = "".join(output("docker", "top", id, "-eww", "-o", "pid,args") for id in compose("ps", "-q").split())
    in_view = str(containers()) + compose("config") + compose("logs") + command_lines
    assert [name for name, secret in secrets.items() if secret in in_view] == []

    for service, more in {
        "gateway": {"postgres", "admin-token"},
        "router": {"postgres"},
        "summarizer": set(),
        "encoder": {"postgres"},
        "indexer": {"postgres", "qdrant"},
    }.items():
        own = compose("exec", "-T", service, "grep", "-r", ".", "/run/secrets")
        assert {name for name, secret in secrets.items() if secret in own} == {f"kafka-{service}", "registry", *more}

    if HAS_QDRANT_SERVER:
        assert compose("exec", "-T", "qdrant", "bash", "-c", "probe 6333 /collections || echo refused") == "refused"
