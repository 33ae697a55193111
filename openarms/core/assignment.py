"""Starts whatever a card's stage lacks, once its worker, its folder or its project is free.

A worker keeps a card until the PM has decided, so that rework finds the conversation as it was left. A
folder that is edited in place has one card at a time: otherwise one card's checks would judge another
card's edits. A project has one merge at a time.
"""

from dataclasses import replace

from openarms.core import cards, evidence, merging, rounds
from openarms.core.card import Card, Stage
from openarms.core.fleet import SeatSpec, overlap
from openarms.core.model import TimerKind
from openarms.core.notices import Notice
from openarms.core.state import State
from openarms.core.step import Step, timer_id

# Work that has begun is finished before more is begun.
_ORDER = (Stage.APPROVED, Stage.CHECKING, Stage.AWAITING_VERDICT, Stage.ASKING, Stage.RESUMING, Stage.QUEUED)


class _InUse:
    def __init__(self, state: State, open_cards: list[Card]) -> None:
        self._state = state
        self.seats: set[str | None] = set()
        self.merges: set[str | None] = set()
        self._folders = {w.folder for w in state.fleet.workers if not w.copy and state.seats[w.name].turn}
        for card in open_cards:
            self.add(card)

    def add(self, card: Card) -> None:
        if card.stage in (Stage.MERGING, Stage.LANDING):
            self.merges.add(card.project)
        elif self._keeps_its_worker(card):
            self.seats.add(card.seat)
            if not card.branch:
                self._folders.add(card.folder)

    def _keeps_its_worker(self, card: Card) -> bool:
        if card.stage in (Stage.ASKING, Stage.AWAITING_VERDICT):
            # Only while the PM is about to decide. A card that waits for a person must not stall the rest.
            pm = self._state.seats[self._state.fleet.pm.name]
            deciding = not (pm.limited_until or pm.given_up) and self._state.runs.get(card.round.pm_run_id)
            return bool(deciding)
        return card.stage is Stage.WORKING or bool(card.attempt)

    def has_folder(self, folder: str) -> bool:
        return any(overlap(folder, other) for other in self._folders)


def advance(step: Step) -> None:
    open_cards = step.cards.open()
    if not (waiting := [card for card in open_cards if _lacks_something(card)]):
        return
    in_use = _InUse(step, open_cards)
    free = [worker for worker in step.fleet.workers if is_free(step, worker)]
    for card in sorted(waiting, key=lambda card: _ORDER.index(card.stage)):
        if card.stage in (Stage.QUEUED, Stage.RESUMING):
            usable = [w for w in free if w.name not in in_use.seats]
            usable = [w for w in usable if w.copy or not in_use.has_folder(w.folder)]
            if not (usable and (worker := next((w for w in candidates(step, card) if w in usable), None))):
                continue
            rounds.prepare(step, card, worker)
        elif card.stage is Stage.ASKING:
            rounds.put_question(step, card)
        elif card.stage is Stage.AWAITING_VERDICT:
            evidence.request_review(step, card)
        elif card.stage is Stage.APPROVED and card.branch:
            if card.project not in in_use.merges:
                merging.build(step, card)
        elif card.branch or not in_use.has_folder(card.folder):
            evidence.gather(step, card)
        in_use.add(step.cards[card.id])


def _lacks_something(card: Card) -> bool:
    if card.stage not in _ORDER or card.pause or card.attempt or card.waits_for or card.proposed_checks:
        return False
    return card.stage not in (Stage.ASKING, Stage.AWAITING_VERDICT) or card.round.pm_run_id is None


def is_free(state: State, worker: SeatSpec) -> bool:
    seat = state.seats[worker.name]
    return seat.ready and seat.idle and not seat.limited_until and seat.fingerprint == worker.fingerprint


def peers(state: State, card: Card) -> list[SeatSpec]:
    """The workers that could do this card. Begun on a branch or in place, it stays that way."""
    beside = [w for w in state.fleet.workers if (w.folder, w.project) == (card.folder, card.project)]
    begun = card.branch or card.rounds
    return [worker for worker in beside if not begun or bool(worker.copy) == bool(card.branch)]


def candidates(state: State, card: Card) -> list[SeatSpec]:
    """The workers that may take this card. If its own has left the configuration, any beside it may."""
    beside = peers(state, card)
    return [worker for worker in beside if worker.name == card.seat] or beside


def stand_ins(state: State, card: Card) -> list[SeatSpec]:
    """The other workers that could take it now, the likeliest first: another agent, and a free one."""
    own = state.fleet.seats.get(card.seat or "")
    others = [worker for worker in peers(state, card) if worker is not own]
    seats = {worker.name: state.seats[worker.name] for worker in others}
    able = [w for w in others if not ((s := seats[w.name]).quarantine or s.given_up or s.limited_until)]
    return sorted(able, key=lambda w: (own is not None and w.agent == own.agent, not is_free(state, w)))


def match_fleet(step: Step) -> None:
    """Open cards follow a project that was renamed, or moved to another folder."""
    for card in step.cards.open():
        if any((w.folder, w.project) == (card.folder, card.project) for w in step.fleet.workers):
            continue
        heirs = [w for w in step.fleet.workers if w.folder == card.folder and (w.project or not card.project)]
        heirs += [w for w in step.fleet.workers if card.project and w.project == card.project]
        if heirs:
            step.cards.put(replace(card, folder=heirs[0].folder, project=heirs[0].project))


def watch_waiting_cards(step: Step) -> None:
    """A worker is gone or taken, so a card that was merely waiting in line may now be stuck."""
    for card in step.cards.open():
        watched = card.told_of_wait or step.timers.get(timer_id(TimerKind.CARD_WAIT_NOTICE, card.id))
        if card.stage in (Stage.QUEUED, Stage.RESUMING) and not watched:
            step.start_timer(TimerKind.CARD_WAIT_NOTICE, card.id, step.fleet.times.wait_notice)


def explain_wait(step: Step, card: Card) -> None:
    """Waiting in line is what Intake is for. Waiting for a worker that is not there deserves one word."""
    if not _lacks_something(card) or has_working_seat(step, workers := candidates(step, card)):
        return
    told = {(other.asked_in, other.folder) for other in step.cards.open() if other.told_of_wait}
    if (card.asked_in, card.folder) not in told:
        seat = first_at_desk(step, workers)
        cards.announce(
            step, card, Notice.CARD_WAITS_FOR_DESK if seat else Notice.CARD_WAITS_FOR_WORKER, seat=seat
        )
    step.cards.put(replace(card, told_of_wait=True))


def has_working_seat(state: State, workers: list[SeatSpec]) -> bool:
    return any(state.seats[w.name].ready and not state.seats[w.name].at_desk for w in workers)


def first_at_desk(state: State, workers: list[SeatSpec]) -> str:
    return next((worker.name for worker in workers if state.seats[worker.name].at_desk), "")
