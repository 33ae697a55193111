"""Whose move it is, for every open card and every seat in trouble, and what the owner can do about it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from openarms.core import assignment, controls, supervision
from openarms.core.ask import AskKind
from openarms.core.card import Card, Stage
from openarms.core.model import Actor, Cause, Phase, RunStatus, Seat
from openarms.core.notices import Button, Notice, Verb
from openarms.core.state import State


class Section(StrEnum):
    WAITING_FOR_YOU = auto()
    STUCK = auto()
    MOVING = auto()


class Wait(StrEnum):
    """What something waits for. The first few are a `Cause` by the same name."""

    ASKED = auto()
    QUARANTINE = auto()
    ROUND_LIMIT = auto()
    SAME_DIFF = auto()
    KEEPS_CHANGING = auto()
    QUESTION = auto()
    NEEDS_FEEDBACK = auto()
    DEPENDENCY_GONE = auto()
    TROUBLE = auto()
    CHECK_APPROVAL = auto()
    MERGE_TAP = auto()
    ACCEPT_TAP = auto()
    MERGE_REFUSED = auto()
    NO_VERDICT = auto()
    SEAT_QUARANTINED = auto()
    SEAT_GIVEN_UP = auto()
    SEAT_ASKS = auto()
    SEAT_AT_DIALOG = auto()
    SEAT_HAS_DRAFT = auto()
    SEAT_ABSENT = auto()

    NO_WORKER = auto()
    SEAT_DOWN = auto()
    SEAT_NOT_READY = auto()
    SEAT_NOT_TAKING = auto()
    SEAT_AT_DESK = auto()
    SEAT_SILENT = auto()
    SEAT_LIMITED = auto()

    DEPENDENCY = auto()
    ANY_WORKER = auto()
    OWN_WORKER = auto()
    PREPARATION = auto()
    WORK = auto()
    ANSWER = auto()
    CHECKS = auto()
    VERDICT = auto()
    FOLDER = auto()
    MERGE = auto()

    @property
    def section(self) -> Section:
        return _SECTIONS[self]

    @property
    def mover(self) -> Actor:
        return _MOVERS.get(self) or (
            Actor.OPENARMS if self.section is not Section.WAITING_FOR_YOU else Actor.OWNER
        )


_WAITS = list(Wait)
_SECTIONS = (
    dict.fromkeys(_WAITS, Section.WAITING_FOR_YOU)
    | dict.fromkeys(_WAITS[_WAITS.index(Wait.NO_WORKER) :], Section.STUCK)
    | dict.fromkeys(_WAITS[_WAITS.index(Wait.DEPENDENCY) :], Section.MOVING)
)
_MOVERS = {
    Wait.NO_WORKER: Actor.OWNER,
    Wait.SEAT_NOT_READY: Actor.OWNER,
    Wait.SEAT_NOT_TAKING: Actor.OWNER,
    Wait.SEAT_AT_DESK: Actor.OWNER,
    Wait.SEAT_SILENT: Actor.OWNER,
    Wait.ANY_WORKER: Actor.WORKER,
    Wait.OWN_WORKER: Actor.WORKER,
    Wait.WORK: Actor.WORKER,
    Wait.ANSWER: Actor.PM,
    Wait.VERDICT: Actor.PM,
}
_ASKS = {
    AskKind.APPROVAL: Wait.SEAT_ASKS,
    AskKind.DIALOG: Wait.SEAT_AT_DIALOG,
    AskKind.DRAFT: Wait.SEAT_HAS_DRAFT,
}
_NOT_TAKING = {
    Notice.WAITS_FOR_START: Wait.SEAT_NOT_READY,
    Notice.WAITS_FOR_DIALOG: Wait.SEAT_AT_DIALOG,
    Notice.WAITS_FOR_DESK: Wait.SEAT_AT_DESK,
    Notice.WAITS_FOR_PROMPT: Wait.SEAT_NOT_TAKING,
    Notice.WAITS_FOR_CONFIRMATION: Wait.SEAT_NOT_TAKING,
}


@dataclass(frozen=True, slots=True)
class Standing:
    wait: Wait
    values: dict[str, str] = field(default_factory=dict)


def seat_troubles(state: State) -> dict[str, Standing]:
    """The seats that are not simply working or free."""
    overdue = {}
    for run in state.runs:
        seat = state.seats[run.seat]
        delivered = seat.turn and seat.turn.run_id == run.id and seat.turn.phase is Phase.TAKEN
        if run.told and not delivered and run.status is not RunStatus.WAITING_HUMAN:
            notice = supervision.why_waiting(state, seat, run)
            if notice in run.told and notice in _NOT_TAKING:
                overdue[seat.id] = _NOT_TAKING[notice]
    waits = ((seat, _trouble(state, seat) or overdue.get(seat.id)) for seat in state.seats)
    troubles = {
        seat.id: Standing(
            wait, {"seat": seat.id, "detail": seat.trouble, "time": str(seat.limited_until or 0)}
        )
        for seat, wait in waits
        if wait
    }
    for ask in state.asks:
        if ask.kind in _ASKS and not ask.outcome:
            # This is shown in the forum, where what was asked for in private does not belong.
            place = state.sessions[ask.asked_in].place
            detail = ask.permission.text if ask.permission and place and place.chat < 0 else "…"
            troubles[ask.seat] = Standing(_ASKS[ask.kind], {"seat": ask.seat, "detail": detail})
    return troubles


def _trouble(state: State, seat: Seat) -> Wait | None:
    if seat.quarantine:
        return Wait.SEAT_QUARANTINED
    if seat.given_up:
        return Wait.SEAT_GIVEN_UP
    if seat.trouble and not seat.ready:
        return Wait.SEAT_ABSENT if state.fleet.seats[seat.id].adopted else Wait.SEAT_DOWN
    if seat.turn and seat.turn.silent:
        return Wait.SEAT_SILENT
    return Wait.SEAT_LIMITED if seat.limited_until else None


def of(state: State, card: Card, troubles: dict[str, Standing]) -> Standing:
    """For an open card. `troubles` is from `seat_troubles`, which is worked out once for many cards."""
    values = {"seat": card.seat or "", "base": card.base}
    if pause := card.pause:
        asking = card.stage is Stage.ASKING and pause.cause is Cause.ASKED
        wait = Wait.QUESTION if asking else Wait(pause.cause)
        return Standing(wait, values | {"detail": pause.reason, "rounds": str(len(card.rounds))})
    pm_trouble = troubles.get(state.fleet.pm.name)
    match card.stage:
        case Stage.QUEUED | Stage.RESUMING:
            return _in_line(state, card, troubles)
        case Stage.WORKING:
            return troubles.get(card.seat or "") or Standing(Wait.WORK, values)
        case Stage.ASKING:
            return pm_trouble or Standing(Wait.ANSWER, values)
        case Stage.AWAITING_VERDICT if state.runs.get(card.round.pm_run_id):
            return pm_trouble or Standing(Wait.VERDICT)
        case Stage.AWAITING_VERDICT:
            return Standing(Wait.NO_VERDICT)
        case Stage.ACCEPTED if card.obstacle:
            return Standing(Wait.MERGE_REFUSED, values | {"detail": card.obstacle})
        case Stage.ACCEPTED:
            return Standing(Wait.MERGE_TAP if _has_merge(card) else Wait.ACCEPT_TAP, values)
        case Stage.PREPARING:
            return Standing(Wait.PREPARATION, values)
        case Stage.CHECKING if card.attempt:
            return Standing(Wait.CHECKS)
        case _:
            return Standing(Wait.MERGE if card.branch else Wait.FOLDER, values)


def _in_line(state: State, card: Card, troubles: dict[str, Standing]) -> Standing:
    if card.proposed_checks:
        return Standing(Wait.CHECK_APPROVAL)
    if card.waits_for:
        return Standing(
            Wait.DEPENDENCY, {"detail": ", ".join(state.cards[id].title for id in card.waits_for)}
        )
    workers = assignment.candidates(state, card)
    if workers and all(worker.name in troubles for worker in workers):
        return troubles[workers[0].name]
    if not workers or (card.told_of_wait and not assignment.has_working_seat(state, workers)):
        at_desk = assignment.first_at_desk(state, workers)
        return Standing(Wait.SEAT_AT_DESK, {"seat": at_desk}) if at_desk else Standing(Wait.NO_WORKER)
    if len(workers) == 1 and card.seat:
        return Standing(Wait.OWN_WORKER, {"seat": workers[0].name})
    return Standing(Wait.ANY_WORKER)


def _has_merge(card: Card) -> bool:
    return bool(card.branch and card.evidence and card.evidence.files)


def buttons(state: State, card: Card) -> tuple[Button, ...]:
    return tuple(card.button(verb) for verb in _verbs(state, card))


def _verbs(state: State, card: Card) -> list[Verb]:
    diff = [Verb.DIFF] if _has_merge(card) else []
    if card.stage in (Stage.ARCHIVED, Stage.LANDING):
        return []
    if card.stage is Stage.DONE:
        return [*diff, Verb.ARCHIVE]
    if card.quarantine:
        return [Verb.RELEASE, *diff, Verb.ARCHIVE]
    verbs = [Verb.RUN_CHECKS, Verb.SKIP_CHECKS] if card.proposed_checks else []
    if card.stage in (Stage.AWAITING_VERDICT, Stage.ACCEPTED) and card.evidence:
        against = set(card.evidence.faults) - set(card.round.override)
        verbs += [Verb.ACCEPT_ANYWAY if against else Verb.MERGE if diff else Verb.ACCEPT, Verb.REWORK]
    elif controls.can_send_now(card):
        verbs.append(Verb.SEND_NOW)
    verbs += [Verb.RELEASE if card.hold else Verb.HOLD, *diff]
    if card.seat and assignment.stand_ins(state, card):
        verbs.append(Verb.REASSIGN)
    if card.rounds:
        verbs.append(Verb.QUARANTINE)
    # Work that is moving takes two taps to put away, Hold and then Archive.
    return [*verbs, Verb.ARCHIVE] if card.hold or card.stage is Stage.QUEUED else verbs
