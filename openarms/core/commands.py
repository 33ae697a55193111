"""The owner's slash commands. None of them waits for an agent, or joins an agent's queue."""

from dataclasses import replace

from openarms.core import cards, inbox, launches, runs, supervision, topics
from openarms.core.actions import LookAtScreen, SendView
from openarms.core.card import Card, Stage
from openarms.core.chat_events import CommandReceived, UserMessageReceived
from openarms.core.fleet import Rank, SeatSpec
from openarms.core.model import Run, RunKind, RunStatus, Seat, Session
from openarms.core.notices import Command, Notice, View
from openarms.core.step import Refusal, Step


def receive(step: Step, event: CommandReceived) -> None:
    topics.written_in(step, event.place)
    session = step.session_at(event.place)
    step.record(event, session.id)
    acts = event.command in (Command.STOP, Command.NEW, Command.SEAT)
    if event.rank is not Rank.OWNER and (acts or event.command is Command.SCREEN):
        step.tell_once_a_day(session.id, event.author, Notice.OWNERS_ONLY)
    elif acts and step.now - event.sent_at > step.fleet.times.old_message:
        step.tell(session.id, Notice.OLD_COMMAND, command=event.command)
    elif event.command is Command.STOP:
        _stop(step, session, event)
    elif event.command is Command.NEW:
        _renew(step, session)
        if event.argument:
            said = UserMessageReceived(event.argument, event.sender, event.place, event.sent_at)
            inbox.receive(step, replace(said, author=event.author))
    elif event.command is Command.SEAT:
        _bind(step, step.sessions[session.id], event.argument)
    elif event.command is Command.SCREEN:
        card = cards.shown_in(step, event.place, event.reply_to)
        name = event.argument or (card and card.seat) or step.seat_serving(session)
        if spec := _seat_named(step, session, name):
            step.do(LookAtScreen(spec.name, event.place))
    else:
        card = cards.shown_in(step, event.place, event.reply_to) if event.command is Command.WHY else None
        name = event.argument or (card.id if card else event.quoted)
        step.do(SendView(event.place, View(event.command), name, for_owner=event.rank is Rank.OWNER))


def _stop(step: Step, session: Session, event: CommandReceived) -> None:
    """What is named or replied to; failing that, this topic's messages; failing that, its cards."""
    busy = [seat for seat in step.seats if not seat.idle]
    pm = step.seats[step.fleet.pm.name]
    judging = run if (run := step.run_in(pm)) and run.card else None
    seats: list[Seat] = []
    held: list[Card] = []
    withdrawn: list[Run] = []
    texts: list[str] = []
    if spec := step.fleet.seat_named(event.argument):
        seats = [seat for seat in busy if seat.id == spec.name]
    elif card := _card_meant(step, event):
        held = [card] if card.can_be_stopped else []
        seats = [pm] if judging and judging.card == card.id else []
    elif not event.argument:
        asked = (run for run in step.runs if run.kind is RunKind.ASK and run.session_id == session.id)
        withdrawn = [run for run in asked if run.status is RunStatus.QUEUED]
        seats = [seat for seat in busy if _answers(step, seat, session)]
        texts = [*(run.text for run in withdrawn), *inbox.withdraw(step, event.place)]
        if not (seats or texts):
            mine = (card for card in step.cards.open() if card.asked_in == session.id)
            held = [card for card in mine if card.can_be_stopped and card.stage is not Stage.ACCEPTED]
        if judging and judging.asked_in == session.id and pm not in seats:
            seats.append(pm)
    for run in withdrawn:
        runs.cancel(step, run)
    if texts:
        step.tell(session.id, Notice.MESSAGES_WITHDRAWN, texts=", ".join(f"“{text}”" for text in texts))
    if held:
        supervision.stop_cards(step, held, session.id)
    for seat in seats:
        supervision.stop(step, step.seats[seat.id], session.id)
    if not (seats or held or texts):
        step.tell(session.id, Notice.NOTHING_TO_STOP, seats=", ".join(seat.id for seat in busy) or "-")


def _card_meant(step: Step, event: CommandReceived) -> Card | None:
    try:
        return (
            cards.find(step, event.argument)
            if event.argument
            else cards.shown_in(step, event.place, event.reply_to)
        )
    except Refusal:
        return None


def _answers(step: Step, seat: Seat, session: Session) -> bool:
    run = step.run_in(seat)
    if run and run.session_id == session.id and not run.card:
        return True
    # A topic that is bound to a worker speaks for that worker, whatever it is on.
    return seat.id == session.seat or session.id in seat.stopping_for


def _renew(step: Step, session: Session) -> None:
    seat = step.seats[step.seat_serving(session)]
    if step.fleet.seats[seat.id].adopted:
        step.tell(session.id, Notice.CANNOT_RENEW, seat=seat.id)
        return
    waiting = [run for run in step.runs if run.seat == seat.id and run.status is RunStatus.QUEUED]
    for run in waiting:
        step.runs.put(replace(run, conversation=run.conversation or seat.conversation))
    step.seats.put(launches.renewed(step, seat))
    step.tell(session.id, Notice.RENEWED if seat.idle and not waiting else Notice.RENEWS_LATER, seat=seat.id)


def _seat_named(step: Step, session: Session, name: str) -> SeatSpec | None:
    if not (spec := step.fleet.seat_named(name)):
        step.tell(session.id, Notice.NO_SUCH_SEAT, name=name, seats=", ".join(step.fleet.seats))
    return spec


def _bind(step: Step, session: Session, name: str) -> None:
    if name:
        if not (spec := _seat_named(step, session, name)):
            return
        session = step.sessions.put(replace(session, seat=None if spec is step.fleet.pm else spec.name))
    step.tell(session.id, Notice.TOPIC_SERVED_BY, seat=step.seat_serving(session), pm=step.fleet.pm.name)
