"""The team as it was last pushed, read without a request."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from ._json import Json, parse
from .results import Notice, Status

# Versions kept of each status, and notices kept.
_KEPT = 100
_PRESENCES = ("working", "idle", "blocked", "stuck", "offline")


@dataclass(frozen=True)
class Observation:
    """The team as numbers, for a learning policy: a row of `FEATURES` for each member. What is unknown is 0."""

    FEATURES: ClassVar = (*_PRESENCES, "completion", "confidence", "blockers", "resources_held", "resources_awaited")

    members: list[str]
    rows: list[list[float]]


@dataclass(frozen=True)
class Snapshot:
    """Never changed, only replaced, so that any thread can read it."""

    members: list[str] = field(default_factory=list)
    versions: dict[str, list[Status]] = field(default_factory=dict)
    notices: dict[int, Notice] = field(default_factory=dict)

    def after(self, frame: Json) -> Snapshot:
        if "status" in frame:
            status = parse(Status, frame["status"])
            earlier = [known for known in self.versions.get(status.agent, []) if known.version < status.version]
            return replace(self, versions=self.versions | {status.agent: [*earlier, status][-_KEPT:]})
        if "members" in frame:
            members = frame["members"]
            versions = {name: self.versions[name] for name in members if name in self.versions}
            return replace(self, members=members, versions=versions)
        if "notice" in frame:
            notice = parse(Notice, frame["notice"])
            return replace(self, notices=dict(sorted((self.notices | {notice.id: notice}).items())[-_KEPT:]))
        return self


class TeamView:
    """What `Awareness` and `AsyncAwareness` know. Reading it never waits."""

    def _snapshot(self) -> Snapshot:
        raise NotImplementedError

    def members(self) -> list[str]:
        """Every member, sorted."""
        return list(self._snapshot().members)

    def status(self, member: str) -> Status | None:
        """A member's latest status, if it has one."""
        versions = self.recent(member)
        return versions[-1] if versions else None

    def statuses(self) -> list[Status]:
        return [versions[-1] for _, versions in sorted(self._snapshot().versions.items())]

    def recent(self, member: str) -> list[Status]:
        """The last 100 versions that were pushed here, oldest first. The client's `history` has every version."""
        return list(self._snapshot().versions.get(member.strip().lower().replace("_", "-"), []))

    def notices(self) -> list[Notice]:
        return list(self._snapshot().notices.values())

    def observation(self) -> Observation:
        snapshot = self._snapshot()
        return Observation(list(snapshot.members), [_row(snapshot.versions.get(name)) for name in snapshot.members])


def _row(versions: list[Status] | None) -> list[float]:
    if not versions:
        return [float(feature == "offline") for feature in Observation.FEATURES]
    status = versions[-1]
    return [
        *(float(status.presence == presence) for presence in _PRESENCES),
        float(status.completion or 0),
        float(status.confidence or 0),
        float(len(status.blockers)),
        float(len(status.resources_held)),
        float(len(status.resources_awaited)),
    ]
