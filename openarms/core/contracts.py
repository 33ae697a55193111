"""Making a card: who may work on it, what it waits for, and which of its checks the owner must approve."""

from dataclasses import replace

from openarms.core import assignment, cards
from openarms.core.card import Card, Stage
from openarms.core.card_events import Change, WorkDelegated
from openarms.core.fleet import Check, SeatSpec
from openarms.core.model import Actor, Told
from openarms.core.notices import Notice
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step


def delegate(step: Step, event: WorkDelegated) -> None:
    worker = eligible(step, event.seat, event.project)[0]
    after = {card.id: card for card in (_dependency(step, name, event.title) for name in event.after)}
    card = Card(
        step.next_number("card"),
        event.title,
        event.instructions,
        step.topic_of(event.caller),
        worker.folder,
        worker.project,
        worker.name if event.seat else None,
        deliverables=event.deliverables,
        # What came with the person's message goes along, unless the PM has chosen.
        files=event.files or (run.files if (run := step.run_taken_by(event.caller)) else ()),
        proposed_checks=_new_checks(step, worker, event.checks),
        after=tuple(after),
        waits_for=tuple(id for id, other in after.items() if other.open),
    )
    step.record(event, card.session_id)
    cards.note(step, card, Change.CREATED, Actor.PM)
    cards.move(step, card, Stage.QUEUED)
    assignment.advance(step)
    card = step.cards[card.id]
    if card.proposed_checks:
        cards.announce(step, card, Notice.CHECKS_NEED_APPROVAL)
        where = "waits for the owner to approve its check commands by button"
    elif card.waits_for:
        where = "is queued, and starts by itself when the cards that it follows are done"
    elif card.stage is Stage.QUEUED:
        where = "is queued, and starts by itself when a worker and its folder are free"
    else:
        where = f"is with {card.seat}"
    step.reply = Reply(
        f"Card {card.id}, “{card.title}”, {where}. "
        "Do not wait or poll: end your turn, and the evidence will come to you as a new one."
    )


def eligible(state: State, seat: str | None, project: str | None) -> list[SeatSpec]:
    workers = everyone = state.fleet.workers
    if not everyone:
        raise Refusal("There is no worker to delegate to. The person can add one in config.toml.")
    if seat:
        workers = [worker for worker in workers if worker.name.casefold() == seat.casefold()]
    if project:
        workers = [w for w in workers if (w.project or "").casefold() == project.casefold()]
    roster = ", ".join(f"{w.name} (project {w.project})" if w.project else w.name for w in everyone)
    if not workers:
        raise Refusal(f"No worker matches that seat and project. The workers are: {roster}.")
    if len({(worker.folder, worker.project) for worker in workers}) > 1:
        raise Refusal(f"The workers are in different folders, so name a project or a seat: {roster}.")
    return workers


def _dependency(state: State, name: str, title: str) -> Card:
    """Only a card that exists can be followed, so the one cycle that can be asked for is a card's own."""
    counter = state.counters.get("card")
    own = (title.casefold(), str(counter.value + 1 if counter else 1))
    try:
        card = cards.find(state, name)
    except Refusal as refusal:
        if name.casefold().removeprefix("#") in own:
            raise Refusal(f"“{title}” cannot come after itself: that is a cycle.") from None
        raise Refusal(f"{refusal} A card can only come after one that was delegated before it.") from None
    if not card.open and card.finished_at is None:
        raise Refusal(f"“{card.title}” was archived unfinished, so nothing can come after it.")
    return card


def _new_checks(state: State, worker: SeatSpec, asked: tuple[str, ...]) -> tuple[Check, ...]:
    """The project's checks always run, so naming or quoting one of them adds nothing."""
    configured = state.fleet.project(worker.project, worker.folder).checks
    names = {check.name.casefold() for check in configured}
    commands = {check.command for check in configured}
    fresh = (text for text in dict.fromkeys(asked) if text.casefold() not in names and text not in commands)
    return tuple(Check(command, command) for command in fresh)


def decide_checks(step: Step, card: Card, *, approved: bool) -> None:
    if not card.proposed_checks:
        raise Refusal("Those checks have already been decided.")
    commands = "; ".join(check.command for check in card.proposed_checks)
    cards.note(
        step, card, Change.CHECKS_APPROVED if approved else Change.CHECKS_SKIPPED, Actor.OWNER, commands
    )
    checks = card.proposed_checks if approved else ()
    cards.move(step, replace(card, proposed_checks=(), checks=checks), card.stage)


def warn_of_checks(step: Step) -> None:
    """Checks run code that a worker wrote. The owner hears that once for each way they are set up."""
    for name, project in step.fleet.projects.items():
        told = Told(f"checks:{name}", repr((project.checks, bool(project.check_wrapper))))
        if project.checks and step.told.get(told.id) != told:
            step.told.put(told)
            if not project.check_wrapper:
                general = step.session_at(step.general)
                step.tell(general.id, Notice.CHECKS_RUN_WORKER_CODE, project=name)
