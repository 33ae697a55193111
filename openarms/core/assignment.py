"""Which worker gets which card, and when.

Workers edit a folder in place, so a folder has one card at a time: otherwise one card's checks
would judge another card's edits.
"""

from dataclasses import replace

from openarms.core import cards, events
from openarms.core.actions import Notice
from openarms.core.fleet import SeatSpec, overlap
from openarms.core.model import Card, Counter, Stage, TimerKind
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step, timer_id

# Work that has begun is finished before more is begun.
_WAITING = (Stage.AWAITING_RECHECK, Stage.SENT_BACK, Stage.QUEUED)


def delegate(step: Step, event: events.WorkDelegated) -> None:
    worker = _eligible(step, event)[0]
    run = step.run_taken_by(event.caller)
    # Work asked for at the desk has no topic of its own.
    asked_in = run.asked_in if run else step.session_at(step.fleet.general).id
    counter = step.counters.get("card") or Counter("card")
    number = str(step.counters.put(replace(counter, value=counter.value + 1)).value)
    seat = worker.name if event.seat else None
    card = Card(number, event.title, event.instructions, asked_in, worker.folder, worker.project, seat)
    step.record(event, card.session_id)
    cards.move(step, card, Stage.QUEUED)
    assign(step)
    card = step.cards[number]
    if card.stage is Stage.WORKING:
        where = f"is with {card.seat}"
    else:
        where = "is queued, and starts by itself when a worker and its folder are free"
    step.reply = Reply(
        f"Card {number}, “{card.title}”, {where}. "
        "Do not wait or poll: end your turn, and the evidence will come to you as a new one."
    )


def _eligible(state: State, event: events.WorkDelegated) -> list[SeatSpec]:
    workers = everyone = state.fleet.workers
    if not everyone:
        raise Refusal("There is no worker to delegate to. The person can add one in config.toml.")
    if event.seat:
        workers = [worker for worker in workers if worker.name.casefold() == event.seat.casefold()]
    if event.project:
        workers = [w for w in workers if (w.project or "").casefold() == event.project.casefold()]
    roster = ", ".join(f"{w.name} (project {w.project})" if w.project else w.name for w in everyone)
    if not workers:
        raise Refusal(f"No worker matches that seat and project. The workers are: {roster}.")
    if len({(worker.folder, worker.project) for worker in workers}) > 1:
        raise Refusal(f"The workers are in different folders, so name a project or a seat: {roster}.")
    return workers


def candidates(state: State, card: Card) -> list[SeatSpec]:
    """The workers that may take this card. If its own has left the configuration, any beside it may."""
    beside = [w for w in state.fleet.workers if (w.folder, w.project) == (card.folder, card.project)]
    return [worker for worker in beside if worker.name == card.seat] or beside


def assign(step: Step) -> None:
    waiting = [card for card in step.cards if card.stage in _WAITING]
    if not waiting:
        return
    occupied = {card.folder for card in step.cards if _occupies_folder(step, card)}
    occupied |= {worker.folder for worker in step.fleet.workers if step.seats[worker.name].turn}
    for card in sorted(waiting, key=lambda card: _WAITING.index(card.stage)):
        if any(overlap(card.folder, folder) for folder in occupied):
            continue
        if card.stage is Stage.AWAITING_RECHECK:
            cards.start_checks(step, card)
        elif worker := _free_worker(step, card):
            cards.start_round(step, card, worker)
        else:
            continue
        occupied.add(card.folder)


def _occupies_folder(state: State, card: Card) -> bool:
    if card.stage is Stage.AWAITING_VERDICT:
        # Only while the PM is about to decide. A card that waits for a person must not stall the rest.
        return not card.held and state.runs.get(card.round.review_run_id) is not None
    return card.stage in (Stage.WORKING, Stage.CHECKING)


def _free_worker(state: State, card: Card) -> SeatSpec | None:
    for worker in candidates(state, card):
        seat = state.seats[worker.name]
        if seat.ready and seat.idle and seat.fingerprint == worker.fingerprint:
            return worker
    return None


def match_fleet(step: Step) -> None:
    """Open cards follow a project that was renamed, or moved to another folder."""
    for card in step.cards:
        if not card.open or candidates(step, card):
            continue
        heirs = [w for w in step.fleet.workers if w.folder == card.folder and (w.project or not card.project)]
        heirs += [w for w in step.fleet.workers if card.project and w.project == card.project]
        if heirs:
            moved = replace(card, folder=heirs[0].folder, project=heirs[0].project)
            step.cards.put(moved.with_round(stale=True) if moved.rounds else moved)


def watch_waiting_cards(step: Step) -> None:
    """A worker has gone, so a card that was merely waiting in line may now be stuck."""
    for card in step.cards:
        watched = card.told_of_wait or step.timers.get(timer_id(TimerKind.CARD_WAIT_NOTICE, card.id))
        if card.stage in (Stage.QUEUED, Stage.SENT_BACK) and not watched:
            step.start_timer(TimerKind.CARD_WAIT_NOTICE, card.id, step.fleet.times.wait_notice)


def explain_wait(step: Step, card: Card) -> None:
    """Waiting in line is what Intake is for. Waiting for a worker that is not there deserves one word."""
    if any(step.seats[worker.name].ready for worker in candidates(step, card)):
        return
    if not any(c.told_of_wait and (c.asked_in, c.folder) == (card.asked_in, card.folder) for c in step.cards):
        step.tell(card.asked_in, Notice.CARD_WAITS_FOR_WORKER, title=card.title)
    step.cards.put(replace(card, told_of_wait=True))
