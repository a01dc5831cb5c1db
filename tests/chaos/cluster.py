"""Kafka, Postgres and the services, and how to tell that they are well."""

import re
import secrets
import time
from pathlib import Path

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from . import postgres, team, web
from .brokers import IMPATIENT, NODES, Brokers, login, properties
from .process import Process, until
from .sandbox import environment, run
from .site import Site
from .topics import ROUTERS

SERVICES = ("gateway", "router", "summarizer", "encoder", "indexer")
SERVICE_USERS = "service"


class Cluster:
    def __init__(self, site: Site) -> None:
        self._site, self._logins = site, site.home("logins")
        self.admin_token, self._registry_login = secrets.token_hex(16), f"services:{secrets.token_hex(16)}"
        self.brokers = Brokers(site)
        self.postgres = postgres.prepare(site)
        self.gateways = [self._service("gateway", name) for name in web.GATEWAYS]
        self.routers = [self._service("router", name) for name in ("router-1", "router-2")]
        self.summarizer, self.encoder, self.indexer = (self._service(name, name) for name in SERVICES[2:])
        for gateway in self.gateways:
            site.network.name(web.ANY_GATEWAY, gateway.host.address)

    def start(self) -> None:
        self.brokers.start()
        self.postgres.start()
        until("Postgres to start", lambda: postgres.is_ready(self.postgres))
        until("the brokers to start", self.brokers.are_in_sync, every=0.5)
        self._provision()
        for gateway in self.gateways:
            gateway.start()
        until("the gateways to start", self._gateways_are_ready)
        for service in (*self.routers, self.summarizer, self.encoder, self.indexer):
            service.start()
        file = self._site.data / "team.yaml"
        file.write_text(team.team_file())
        self.admin("team", "apply", file)
        self._beats = Consumer(self.brokers.superuser | IMPATIENT | {"group.id": "chaos", "enable.auto.commit": False})
        self._beats.assign([TopicPartition(ROUTERS, 0, OFFSET_END)])

    def admin(self, *arguments: str | Path) -> str:
        identity = environment(SIDEBAND_URL=web.url(web.ANY_GATEWAY), SIDEBAND_ADMIN_TOKEN=self.admin_token)
        return run(self._site.binary, *arguments, env=identity)

    def await_health(self) -> None:
        """Until it could stand the next fault."""
        since = time.time()
        until("every broker to be in sync", self.brokers.are_in_sync, every=0.3)
        until("both gateways to be ready", self._gateways_are_ready)
        until("a router to stand by", lambda: self._hears_standby(since))

    def owner_and_standby(self) -> tuple[Process, Process]:
        """The owner is the router that is deciding commands, so some must be coming."""

        def look() -> tuple[Process, Process] | None:
            before = {router: _commands_decided(router) for router in self.routers}
            time.sleep(0.2)
            first, second = (_commands_decided(router) != before[router] for router in self.routers)
            return None if first == second else (self.routers[second], self.routers[first])

        return until("one router to decide commands", look)

    def _gateways_are_ready(self) -> bool:
        return all(web.try_get(gateway.name, "/readyz") for gateway in self.gateways)

    def _hears_standby(self, since: float) -> bool:
        beats = self._beats.consume(10_000, timeout=0)
        return any(
            not beat.error() and beat.key() == b"standby" and beat.timestamp()[1] > since * 1000 for beat in beats
        )

    def _provision(self) -> None:
        superuser = self._site.data / "superuser.properties"
        superuser.write_text(properties(self.brokers.superuser))
        for service in SERVICES:
            own = login(f"{SERVICE_USERS}-{service}", secrets.token_hex(16))
            (self._logins / f"{service}.properties").write_text(properties(own))
        options = [f"--service-users={SERVICE_USERS}", f"--kafka-logins={self._logins}", f"--replication={len(NODES)}"]
        run(self._site.binary, "provision", f"--kafka-config={superuser}", *options)

    def _service(self, service: str, name: str) -> Process:
        return self._site.process(
            name,
            [self._site.binary, "serve", service],
            SIDEBAND_LISTEN=f"0.0.0.0:{web.PORT}",
            SIDEBAND_KAFKA_CONFIG=str(self._logins / f"{service}.properties"),
            SIDEBAND_SERVICE_USERS=SERVICE_USERS,
            SIDEBAND_REPLICATION=str(len(NODES)),
            SIDEBAND_POSTGRES_URL=postgres.URL,
            SIDEBAND_GATEWAY_URL=web.url(web.ANY_GATEWAY),
            SIDEBAND_ADMIN_TOKEN=self.admin_token,
            SIDEBAND_REGISTRY_LOGIN=self._registry_login,
            SIDEBAND_OBJECTS=str(self._site.home("objects")),
            SIDEBAND_QDRANT_DIR="qdrant",
            SIDEBAND_CACHE=str(self._site.programs.parent),
        )


def _commands_decided(router: Process) -> list[str]:
    with web.get(router.name, "/metrics") as metrics:
        return re.findall(r'^sideband_commands_total\{verdict="accepted"} (\d+)', metrics.read().decode(), re.MULTILINE)
