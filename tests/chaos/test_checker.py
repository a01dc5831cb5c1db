"""Each kind of anomaly, planted in a small history, and what the contract allows that looks like one."""

from random import Random

import pytest

from .checker import check
from .history import Address, Delivery, History, Letter, Reading, Send, Stint
from .planting import catches_planted

ONE, TWO, THREE = (Delivery(id, Letter("api", "tell", "peer", ("web",), f"api {id}")) for id in (1, 2, 3))
FORBIDDEN = Letter("api", "direct", "upstream", ("web",), "api 4")


@pytest.fixture
def history() -> History:
    sends = [Send(letter, True, (id,)) for id, letter in (ONE, TWO, THREE)]
    return History(
        sends={"api": [[*sends, Send(FORBIDDEN, False, ("forbidden",))]]},
        readings=[Reading("web", Address("web", None), [Stint([ONE, TWO, THREE])])],
        trail=[ONE, TWO, THREE],
        remembered={"note 1": 1, "note 2": None},
        recalled={"keyword": [(1, "note 1")]},
    )


def found(history: History) -> set[tuple[str, str]]:
    return {(anomaly.kind, anomaly.where) for anomaly in check(history)}


def deliver(history: History, *trail: Delivery) -> None:
    """Makes the trail and the reader agree, so that only senders can tell what is wrong."""
    history.trail = list(trail)
    history.readings[0].stints = [Stint(list(trail))]


def test_a_sound_history_passes_and_is_unchanged_by_planting(history: History) -> None:
    assert catches_planted(history, Random(1)) == {"lost": True, "duplicated": True}
    assert not found(history)


@pytest.mark.parametrize(
    ("stints", "kinds"),
    [
        ([Stint([ONE, THREE])], {"lost"}),
        ([Stint([ONE, TWO])], {"lost"}),
        ([Stint([ONE]), Stint([THREE])], {"lost"}),
        ([Stint([ONE, TWO, TWO, THREE])], {"duplicated"}),
        ([Stint([ONE, TWO]), Stint([TWO, THREE], shown_before=1)], set()),
        ([Stint([ONE, TWO]), Stint([TWO, THREE], shown_before=2)], {"duplicated"}),
        ([Stint([ONE, TWO]), Stint([TWO, TWO, THREE])], {"duplicated"}),
        ([Stint([ONE, THREE, TWO])], {"reordered"}),
        ([Stint([ONE, THREE]), Stint([TWO])], {"reordered"}),
        ([Stint([ONE, TWO, THREE, Delivery(4, THREE.letter)])], {"misdelivered"}),
    ],
)
def test_what_a_reader_gets(history: History, stints: list[Stint], kinds: set[str]) -> None:
    history.readings[0].stints = stints
    assert found(history) == {(kind, "web") for kind in kinds}


@pytest.mark.parametrize("change", [{"sender": "qa"}, {"verb": "post"}, {"kind": "lateral"}, {"to": ()}, {"text": ""}])
def test_a_changed_message(history: History, change: dict[str, object]) -> None:
    changed = Delivery(2, TWO.letter._replace(**change))
    history.readings[0].stints = [Stint([ONE, changed, THREE])]
    assert found(history) == {("misdelivered", "web"), ("lost", "web")}
    deliver(history, ONE, changed, THREE)
    assert found(history) >= {("misdelivered", "trail"), ("lost", "trail")}


@pytest.mark.parametrize("address", [Address("qa", None), Address("web", "upstream"), Address(None, "channel")])
def test_mail_at_the_wrong_address(history: History, address: Address) -> None:
    history.readings.append(Reading("other", address, [Stint([TWO])]))
    assert found(history) == {("misdelivered", "other")}


def test_an_accepted_message_that_is_nowhere(history: History) -> None:
    deliver(history, ONE, THREE)
    assert found(history) == {("lost", "trail")}


def test_an_accepted_message_under_another_id(history: History) -> None:
    deliver(history, ONE, TWO, Delivery(4, THREE.letter))
    assert found(history) == {("lost", "trail")}


def test_a_retry_that_took_effect_again(history: History) -> None:
    deliver(history, ONE, TWO, THREE, Delivery(4, TWO.letter))
    assert found(history) == {("duplicated", "trail")}


def test_a_key_with_two_verdicts(history: History) -> None:
    history.all_sends()[0].verdicts = (1, 5)
    assert found(history) == {("duplicated", "api")}


@pytest.mark.parametrize("verdicts", [("forbidden",), (4,), ()])
def test_a_forbidden_message_that_arrives(history: History, verdicts: tuple[int | str, ...]) -> None:
    history.all_sends()[3].verdicts = verdicts
    deliver(history, ONE, TWO, THREE, Delivery(4, FORBIDDEN))
    assert found(history) == {("misdelivered", "trail")}


def test_an_allowed_message_that_is_refused(history: History) -> None:
    history.all_sends()[1].verdicts = ("invalid",)
    assert found(history) == {("misjudged", "api"), ("misdelivered", "trail")}


def test_a_trail_out_of_order(history: History) -> None:
    history.trail = [ONE, THREE, TWO]
    assert found(history) == {("reordered", "trail")}


def test_an_unknown_outcome_is_all_or_nothing(history: History) -> None:
    history.all_sends()[2].verdicts = ()
    assert not found(history)
    history.readings[0].stints = [Stint([ONE, TWO])]
    assert found(history) == {("lost", "web")}
    deliver(history, ONE, TWO)
    assert not found(history)


def test_only_what_a_killed_sender_left_unanswered_may_be_overtaken(history: History) -> None:
    first, second, third, _ = history.all_sends()
    history.sends["api"] = [[first, third], [second]]
    assert found(history) == {("reordered", "api")}
    third.verdicts = ()
    assert not found(history)
    history.sends["api"] = [[first, third, second]]
    assert found(history) == {("reordered", "api")}


@pytest.mark.parametrize(
    ("units", "kinds"),
    [
        ([(1, "note 1"), (2, "note 2")], set()),
        ([], {"unit missing"}),
        ([(7, "note 1")], {"unit missing"}),
        ([(1, "note 1"), (2, "note 1")], {"unit doubled"}),
        ([(1, "note 1"), (2, "note 3")], {"misdelivered"}),
    ],
)
def test_what_memory_holds(history: History, units: list[tuple[int, str]], kinds: set[str]) -> None:
    history.recalled["keyword"] = units
    assert found(history) == {(kind, "keyword") for kind in kinds}
