"""What every part of the card machine shares: finding a card, moving it, and stopping what it has running.

    QUEUED -> PREPARING -> WORKING -> CHECKING -> AWAITING_VERDICT -> ACCEPTED -> APPROVED
                  ^         |   |        ^              |                            |
                  |         | ASKING     '--------------|---- the work changed ------+
                  |         v   v                       |                            v
                  '------- RESUMING <---- rework -------'<----- conflict ------- MERGING
                                                                                     |
                                                     ARCHIVED <- DONE <- LANDING <---'

A card reaches DONE only on evidence of its present content, with no fault that the owner has not
overridden. A hold or a quarantine leaves it in its lane with nothing running; on release, `assignment`
starts whatever its stage lacks.
"""

from collections.abc import Iterable
from dataclasses import replace

from openarms.core import events, runs, seats
from openarms.core.card import Card, Stage
from openarms.core.card_events import CardChanged, Change, Result
from openarms.core.fleet import Check, Place, Project, Rank
from openarms.core.model import Actor, Cause, Pause, Phase, RunKind, RunStatus, TimerKind
from openarms.core.notices import Notice
from openarms.core.state import State
from openarms.core.step import Refusal, Step

# Where a card rests when what it had running is stopped.
_AT_REST = {Stage.PREPARING: Stage.RESUMING, Stage.WORKING: Stage.RESUMING, Stage.MERGING: Stage.APPROVED}


def find(state: State, name: str) -> Card:
    """The card with this number or title. Among equal titles, an open card is meant."""
    name = " ".join(name.split())
    if card := state.cards.get(name.removeprefix("#")):
        return card
    wanted = {name.casefold(), name.strip("\"'“”").casefold()}
    # A listing cuts a long title short.
    starts = tuple(one[:-1] for one in wanted if one[1:].endswith("…"))

    def meant(among: Iterable[Card]) -> list[Card]:
        return [c for c in among if (title := c.title.casefold()) in wanted or title.startswith(starts)]

    titled = meant(state.cards.open()) or meant(state.cards)[-1:]
    if not titled:
        raise Refusal(f"No card on the board is called “{name}”. The board lists their titles and numbers.")
    if len(titled) > 1:
        numbers = ", ".join(card.id for card in titled)
        raise Refusal(f"Several open cards are called “{name}”. Use one of their numbers: {numbers}.")
    return titled[0]


def titles(listed: list[Card]) -> str:
    return ", ".join(f"“{card.title}”" for card in listed)


def shown_in(state: State, place: Place, message: int | None) -> Card | None:
    """The card that this Telegram message shows, or is about. Each chat numbers its own messages."""
    if message is None:
        return None
    posts = ((card, card.post and (card.post.place.chat, card.post.message)) for card in state.cards)
    return next((card for card, post in posts if (place.chat, message) in (post, *card.mentions)), None)


def held_by(state: State, seat: str) -> Card:
    """The card whose round this worker is on."""
    run = state.run_taken_by(seat)
    if card := state.cards.get(run.card if run else None):
        return card
    raise Refusal("You are not working on a card. If you were, it has been taken back: end your turn.")


def awaiting(step: Step, result: Result) -> Card | None:
    """The card, if this is the result that it waits for."""
    card = step.cards.get(result.card)
    return replace(card, attempt="") if card and card.attempt and card.attempt == result.attempt else None


def project_of(state: State, card: Card) -> Project:
    return state.fleet.project(card.project, card.folder)


def checks_of(state: State, card: Card) -> tuple[Check, ...]:
    return project_of(state, card).checks + card.checks


def person_is_asking(state: State) -> bool:
    """Whether what the PM does now is in answer to a person, in a topic or at the desk."""
    turn = state.seats[state.fleet.pm.name].turn
    run = state.run_taken_by(state.fleet.pm.name)
    by_owner = run is not None and run.kind is RunKind.ASK and run.rank is Rank.OWNER
    return turn is None or turn.phase is not Phase.TAKEN or by_owner


def check_may_lift(state: State, pause: Pause | None, by: Actor, subject: str) -> None:
    if pause and by is Actor.PM and pause.by is not Actor.PM and not person_is_asking(state):
        raise Refusal(f"{subject} waits for the owner. You may move it only when a message from them asks.")


def note(step: Step, card: Card, change: Change, by: Actor = Actor.OPENARMS, detail: str = "") -> None:
    step.record(CardChanged(change, by, detail, card.seat or "", len(card.rounds)), card.session_id)


def announce(step: Step, card: Card, notice: Notice, **values: str) -> None:
    """Tell the topic that asked. The message carries the card's buttons, and a reply to it is feedback."""
    step.tell(card.asked_in, notice, card=card.id, title=card.title, **values)


def move(step: Step, card: Card, stage: Stage, *, attempt: str = "") -> Card:
    moved = step.cards.put(replace(card, stage=stage, since=step.now, attempt=attempt, told_of_wait=False))
    if moved.lane is not card.lane:
        step.record(events.CardMoved(moved.lane), card.session_id)
    if stage in (Stage.QUEUED, Stage.RESUMING):
        step.start_timer(TimerKind.CARD_WAIT_NOTICE, card.id, step.fleet.times.wait_notice)
    else:
        step.stop_timer(TimerKind.CARD_WAIT_NOTICE, card.id)
    step.stop_timer(TimerKind.REPORTED, card.id)
    return moved


def end_runs(step: Step, card: Card, *, pm_too: bool = False) -> None:
    """Cancel the card's runs. The PM is let finish a turn that it has begun, unless `pm_too`."""
    for run in step.runs:
        if run.card == card.id and (pm_too or run.kind is RunKind.WORK or run.status is RunStatus.QUEUED):
            runs.cancel(step, run)


def suspend(step: Step, card: Card, *, pm_too: bool = False) -> Card:
    """Stop all that runs for this card. Whatever of it still reports is late, and changes nothing."""
    if card.stage is Stage.LANDING:
        raise Refusal(f"“{card.title}” is being merged at this instant, which cannot be called back.")
    end_runs(step, card, pm_too=pm_too)
    for seat in step.seats_working_on(card):
        seats.hurry(step, seat)
    if card.rounds:
        card = card.with_round(pm_run_id=None)
    stage = _AT_REST.get(card.stage, card.stage)
    return move(step, card, Stage.QUEUED if stage is Stage.RESUMING and not card.rounds else stage)


def hold(step: Step, card: Card, pause: Pause) -> Card:
    card = step.cards.put(replace(suspend(step, card), hold=pause))
    step.record(CardChanged(Change.PAUSED, pause.by, pause.reason, cause=pause.cause), card.session_id)
    return card


def ask_owner(step: Step, card: Card, cause: Cause, reason: str = "") -> Card:
    """Hold a card that OpenArms cannot take further, with one message that says so."""
    card = hold(step, card, Pause(cause, Actor.OPENARMS, reason))
    announce(step, card, Notice.DECISION_NEEDED)
    return card


def finish(step: Step, card: Card) -> Card:
    card = move(step, replace(card, finished_at=step.now, quarantine=None), Stage.DONE)
    note(step, card, Change.DONE)
    step.start_timer(TimerKind.ARCHIVE, card.id, step.fleet.times.archive)
    for other in step.cards.open():
        if card.id in other.waits_for:
            # It needs the result, whichever branch the owner has checked out by then.
            base = other.base or (card.base if other.project == card.project else "")
            move(step, replace(without_dependency(other, card), base=base), other.stage)
    return card


def without_dependency(card: Card, dependency: Card) -> Card:
    return replace(card, waits_for=tuple(id for id in card.waits_for if id != dependency.id))
