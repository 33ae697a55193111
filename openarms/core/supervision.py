"""Watching over seats, with no model: say once why something waits, and stop or quarantine on request."""

from dataclasses import replace

from openarms.core import asks, assignment, cards, chat_events, controls, events, launches, runs, seats
from openarms.core.actions import EndAgent, SendNotice
from openarms.core.ask import AskKind
from openarms.core.card import Card, Stage
from openarms.core.card_events import Change
from openarms.core.fleet import Role, SeatSpec
from openarms.core.model import Actor, Cause, Pause, Phase, Run, RunKind, RunStatus, Seat, TimerKind
from openarms.core.notices import Button, Notice, Verb
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step

MAX_STAND_INS_OFFERED = 3


def explain_wait(step: Step, run: Run) -> None:
    """Say why a run has not reached its agent, once for each reason. Only a topic's first run speaks."""
    if run.kind is RunKind.NOTE:
        return
    step.start_timer(TimerKind.WAIT_NOTICE, run.id, step.fleet.times.wait_notice)
    seat = step.seats[run.seat]
    in_line = (
        other
        for other in step.runs
        if other.status is not RunStatus.WAITING_HUMAN and other.kind is not RunKind.NOTE
    )
    if run != next(other for other in in_line if (other.seat, other.asked_in) == (seat.id, run.asked_in)):
        return
    if (notice := why_waiting(step, seat, run)) in run.told:
        return
    step.runs.put(replace(run, told=(*run.told, notice.value)))
    if notice is not Notice.WAITS_FOR_LIMIT or _limit_is_news(step, seat):
        values = {"seat": seat.id, "detail": seat.trouble, "time": str(seat.limited_until or 0)}
        if place := step.sessions[run.asked_in].place:
            step.do(SendNotice(place, notice, values, waiting=run.id))


def _limit_is_news(step: Step, seat: Seat) -> bool:
    """True only once."""
    step.seats.put(replace(seat, limit_told=True))
    return not seat.limit_told


def why_waiting(state: State, seat: Seat, run: Run) -> Notice:
    turn = seat.turn
    if seat.quarantine or seat.given_up:
        return Notice.WAITS_FOR_OWNER
    if any(ask.kind is not AskKind.DRAFT for ask in asks.of_seat(state, seat.id)):
        return Notice.WAITS_FOR_DIALOG
    if not seat.ready and state.fleet.seats[seat.id].adopted:
        return Notice.SEAT_ABSENT
    if not seat.ready:
        return Notice.WAITS_FOR_RESTART if seat.trouble else Notice.WAITS_FOR_START
    if seat.limited_until and run.kind is not RunKind.ASK and run.status is RunStatus.QUEUED:
        return Notice.WAITS_FOR_LIMIT
    if turn and turn.behind_dialog and turn.phase is Phase.TYPING:
        return Notice.WAITS_FOR_DIALOG
    if seat.at_desk:
        return Notice.WAITS_FOR_DESK
    if turn is None or turn.run_id != run.id:
        return Notice.WAITS_FOR_TOPIC
    return Notice.WAITS_FOR_PROMPT if turn.phase is Phase.TYPING else Notice.WAITS_FOR_CONFIRMATION


def turn_watched(step: Step, event: events.TurnWatched) -> None:
    seat = step.seat_of(event.launch)
    if not (seat and (turn := seat.turn) and turn.run_id == event.run_id and turn.phase is Phase.TAKEN):
        return
    step.seats.put(replace(seat, turn=replace(turn, silent=event.silent)))
    run = step.runs.get(turn.run_id)
    # Only once: an agent may print a line every quarter of an hour.
    if not (run and event.silent) or Notice.SEAT_SILENT in run.told:
        return
    step.runs.put(replace(run, told=(*run.told, Notice.SEAT_SILENT.value)))
    step.record_for(run, event)
    buttons = [Button(Verb.STOP, seat=seat.id, subject=run.id)]
    if card := step.cards.get(turn.card):
        cards.note(step, card, Change.SILENT)
        buttons += [*_hand_over_buttons(step, card), Button(Verb.QUARANTINE, seat=seat.id)]
    seconds = str(step.fleet.times.stall)
    step.tell(run.asked_in, Notice.SEAT_SILENT, *buttons, card=turn.card, seat=seat.id, duration=seconds)


def park(step: Step, card: Card) -> None:
    """Its worker has hit a usage limit. It waits for the reset, unless the owner hands it to another."""
    seat = step.seats[card.seat or ""]
    cards.note(step, card, Change.PARKED)
    agent = step.fleet.seats[seat.id].agent
    other = next((worker for worker in assignment.stand_ins(step, card) if worker.agent != agent), None)
    if other and step.fleet.hand_over_on_limit:
        card = controls.reassign(step, card, Actor.OPENARMS, other.name)
        cards.announce(step, card, Notice.CARD_HANDED_OVER, seat=seat.id, other=other.name)
    elif _limit_is_news(step, seat):
        buttons = (
            *_hand_over_buttons(step, card),
            Button(Verb.RESTART, seat=seat.id),
            card.button(Verb.HOLD),
        )
        values = {"title": card.title, "seat": seat.id, "time": str(seat.limited_until)}
        step.tell(card.asked_in, Notice.CARD_PARKED, *buttons, card=card.id, **values)


def _hand_over_buttons(state: State, card: Card) -> list[Button]:
    others = assignment.stand_ins(state, card)[:MAX_STAND_INS_OFFERED]
    return [card.button(Verb.REASSIGN, worker.name) for worker in others]


def seat_named(state: State, name: str) -> SeatSpec:
    if spec := state.fleet.seat_named(name):
        return spec
    raise Refusal(f"There is no seat called “{name}”. The seats are: {', '.join(state.fleet.seats)}.")


def take_request(step: Step, event: chat_events.SeatRequested) -> None:
    spec = seat_named(step, event.seat)
    seat = step.seats[spec.name]
    topic = step.session_at(event.place or step.general).id
    step.record(event)
    match event.verb:
        case Verb.STOP if seat.turn and seat.turn.run_id == event.run_id:
            stop(step, seat, topic)
        case Verb.RESTART if not seat.quarantine and (not seat.launch or (seat.limited_until and seat.idle)):
            launches.launch(step, launches.without_its_limit(step, replace(seat, failures=0)))
            step.reply = Reply(f"{seat.id} is being started.")
        case Verb.RESTART if not (seat.quarantine or spec.adopted or event.place):
            seats.vacate(step, seat, "you restarted it")
            launches.launch(step, launches.without_its_limit(step, replace(step.seats[seat.id], failures=0)))
            step.reply = Reply(f"{seat.id} is being started again, in the same conversation.")
        case Verb.RESTART if spec.adopted:
            raise Refusal(f"Nothing was done: OpenArms did not start {seat.id}. Restart it in its tmux pane.")
        case Verb.QUARANTINE if spec.role is Role.PM:
            raise Refusal("Only a worker can be quarantined. /stop ends the PM's turn.")
        case Verb.QUARANTINE if not seat.quarantine:
            _quarantine(step, seat, Pause(Cause.QUARANTINE, event.by, event.reason, seat.id))
            notice = Notice.ADOPTED_SEAT_QUARANTINED if spec.adopted else Notice.SEAT_QUARANTINED
            step.tell(topic, notice, Button(Verb.RELEASE, seat=seat.id), seat=seat.id)
            step.reply = Reply(f"{seat.id} is quarantined, and so is every open card that it has worked on.")
        case Verb.RELEASE if seat.quarantine:
            cards.check_may_lift(step, seat.quarantine, event.by, seat.id)
            _release(step, seat, event.by)
            step.reply = Reply(f"{seat.id} is released, with the cards that were quarantined along with it.")
        case _:
            condition = "quarantined" if seat.quarantine else "running" if seat.launch else "down"
            raise Refusal(f"Nothing was done: {seat.id} is {condition}.")


def _quarantine(step: Step, seat: Seat, pause: Pause) -> None:
    """The seat loses its launch, so that its hooks and its tool calls name nothing from here on."""
    run = step.run_in(seat)
    if run and run.kind in (RunKind.ASK, RunKind.NOTE):
        runs.cancel(step, run)
    seats.release(step, seat)
    step.stop_timer(TimerKind.RESTART, seat.id)
    step.seats.put(replace(launches.down(seat), quarantine=pause))
    if seat.launch:
        step.do(EndAgent(seat.id, seat.launch, not seat.idle))
    for card in step.cards.open():
        if _is_work_of(seat, card) and not card.quarantine:
            controls.quarantine(step, card, pause)


def _release(step: Step, seat: Seat, by: Actor) -> None:
    launches.launch(step, replace(seat, quarantine=None, failures=0, trouble=""))
    for card in step.cards.open():
        if card.quarantine != seat.quarantine:
            continue
        if other := next((s for s in step.seats if s.quarantine and _is_work_of(s, card)), None):
            step.cards.put(replace(card, quarantine=other.quarantine))
        else:
            controls.release(step, card, by)


def _is_work_of(seat: Seat, card: Card) -> bool:
    return seat.id in card.workers or (card.seat == seat.id and card.stage is not Stage.QUEUED)


def stop(step: Step, seat: Seat, topic: str) -> None:
    """Interrupt a seat. Its card is held, or it would start again at once."""
    run = step.run_in(seat)
    card = step.cards.get(run.card if run and run.kind is RunKind.WORK else None)
    if card and card.can_be_stopped:
        stop_cards(step, [card], topic)
        return
    step.tell(topic, Notice.STOPPING, seat=seat.id)
    seat = _confirm_to(step, seat, topic)
    if run:
        runs.cancel(step, run)
    if seat.turn:
        seats.hurry(step, seat)
    else:
        seats.abandoned_turn_overdue(step, seat)


def stop_cards(step: Step, chosen: list[Card], topic: str) -> None:
    for card in chosen:
        for seat in step.seats_working_on(card):
            _confirm_to(step, seat, topic)
        cards.hold(step, card, Pause(Cause.ASKED, Actor.OWNER))
    if len(chosen) == 1:
        step.tell(topic, Notice.CARD_STOPPED, card=chosen[0].id, title=chosen[0].title)
    else:
        step.tell(topic, Notice.CARDS_STOPPED, titles=cards.titles(chosen))


def _confirm_to(step: Step, seat: Seat, topic: str) -> Seat:
    return step.seats.put(replace(seat, stopping_for=tuple(dict.fromkeys((*seat.stopping_for, topic)))))


def confirm_stops(step: Step) -> None:
    """Say that a seat has stopped only once its agent has said so, or is known to be gone."""
    for seat in list(step.seats.written.values()):
        if seat and seat.stopping_for and seat.idle and (seat.ready or not seat.launch):
            step.seats.put(replace(seat, stopping_for=()))
            for topic in seat.stopping_for:
                step.tell(topic, Notice.STOPPED, seat=seat.id)
