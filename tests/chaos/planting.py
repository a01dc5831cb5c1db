"""Shows, on the run's own history, that the checker is not blind."""

from dataclasses import replace
from random import Random

from .checker import Kind, check
from .history import History


def catches_planted(history: History, random: Random) -> dict[Kind, bool]:
    """In a copy, one reader never gets one message and gets another twice. Whether the checker names each."""
    reading = random.choice([one for one in history.readings if len(one.stints[-1].deliveries) > 1])
    lost, doubled = random.sample(reading.stints[-1].deliveries, 2)
    stints = [replace(stint, deliveries=[one for one in stint.deliveries if one != lost]) for stint in reading.stints]
    stints[-1].deliveries.append(doubled)
    readings = [replace(reading, stints=stints) if one is reading else one for one in history.readings]

    found = [anomaly for anomaly in check(replace(history, readings=readings)) if anomaly.where == reading.reader]
    planted: dict[Kind, int] = {"lost": lost.id, "duplicated": doubled.id}
    return {
        kind: any(anomaly.kind == kind and anomaly.what.startswith(f"{id} ") for anomaly in found)
        for kind, id in planted.items()
    }
