"""The seat machine: one launch and one turn at a time.

A turn is TYPING until the paste is done, TYPED until the agent's hook quotes its id, and TAKEN until
the agent ends it. Only a TAKEN turn can be answered. Whatever names an earlier launch or another
turn changes nothing, and so is merely logged.
"""

from dataclasses import replace

from openarms.core import asks, desk, events, launches, runs
from openarms.core.actions import InterruptTurn, PressEnter, TypeTurn
from openarms.core.card import Stage
from openarms.core.card_events import CardChanged, Change
from openarms.core.events import HookKind
from openarms.core.model import Actor, Phase, Run, RunKind, RunStatus, Seat, TimerKind, Told, Turn
from openarms.core.notices import Notice
from openarms.core.step import Step

MAX_EXTRA_ENTERS = 3
# A text that two agents died on unconfirmed may be what killed them.
MAX_DROPS = 2
# A limit that is said to end sooner, or to have ended, would otherwise be tried in a tight loop.
SHORTEST_LIMIT_SECONDS = 60
# An agent may try its model several times before it reports a limit.
RETRY_SECONDS = 300


def match_fleet(step: Step) -> None:
    """Bring the stored seats in line with the configuration."""
    for name in step.fleet.seats:
        seat = step.seats.put(step.seats.get(name) or Seat(name))
        if seat.launch and seat.provider != step.fleet.seats[name].provider:
            # Neither its hooks nor its screen could be read any more.
            vacate(step, seat, "its provider was changed")
            launches.launch(step, step.seats[name])
        elif not seat.launch and not seat.quarantine:
            launches.launch(step, replace(seat, failures=0) if seat.given_up else seat)
    for seat in step.seats:
        if seat.id not in step.fleet.seats:
            vacate(step, seat, "its seat was removed from the configuration")
            step.stop_timer(TimerKind.RESTART, seat.id)
            step.stop_timer(TimerKind.LIMIT, seat.id)
            step.seats.remove(seat.id)
    for run in step.runs:
        if run.status is RunStatus.WAITING_LLM:
            continue
        if run.kind is RunKind.ASK:
            step.runs.put(replace(run, seat=step.seat_serving(step.sessions[run.session_id])))
        elif run.kind is RunKind.NOTE:
            if run.seat not in step.fleet.seats:
                runs.cancel(step, run)
        elif run.kind is not RunKind.WORK:
            step.runs.put(replace(run, seat=step.fleet.pm.name))
        elif run.seat not in (worker.name for worker in step.fleet.workers):
            runs.fail(step, run, Notice.SEAT_STOPPED, "it is no longer a worker")


def lost(step: Step, event: events.SeatLost) -> None:
    if seat := step.seat_of(event.launch):
        step.record(event)
        vacate(step, seat, event.reason)
        launches.restart_later(step, seat, event.reason)


def vacate(step: Step, seat: Seat, reason: str) -> None:
    if not (turn := seat.turn):
        return
    release(step, seat)
    if not (run := step.runs.get(turn.run_id)):
        return
    run = replace(run, dropped=run.dropped + (turn.phase is Phase.TYPED))
    if turn.phase is Phase.TAKEN or run.dropped >= MAX_DROPS:
        runs.fail(step, run, Notice.SEAT_STOPPED, reason)
    else:
        runs.requeue(step, run)


def release(step: Step, seat: Seat) -> None:
    step.stop_timer(TimerKind.CONFIRM, seat.id)
    step.stop_timer(TimerKind.ABANDONED_TURN, seat.id)
    step.seats.put(replace(seat, turn=None))
    if seat.turn and seat.turn.card:
        step.left.append(seat.turn.card)


def converse(step: Step, name: str, conversation: str) -> str:
    """Have a worker take up a card's conversation or, with none, begin one. Returns its id."""
    seat = step.seats[name]
    if not conversation:
        conversation = seat.conversation if seat.blank else step.mint()
    step.seats.put(replace(seat, conversation=conversation, blank=False))
    return conversation


def dispatch(step: Step) -> None:
    """Give each free seat its oldest waiting run, or the launch that it needs first."""
    first: dict[str, Run] = {}
    for run in step.runs:
        if run.status is RunStatus.QUEUED and run.seat not in first and _may_start(step, run):
            first[run.seat] = run
    for seat in step.seats:
        if not (seat.launch and seat.idle):
            continue
        spec, next_run = step.fleet.seats[seat.id], first.get(seat.id)
        conversation = (next_run and next_run.conversation) or seat.conversation
        if seat.fingerprint != spec.fingerprint or (seat.loaded != conversation and not spec.adopted):
            launches.launch(step, seat, conversation)
        elif next_run and seat.ready:
            card = next_run.card if next_run.kind is RunKind.WORK else None
            step.seats.put(replace(seat, turn=Turn(next_run.id, next_run.turn_id, card, step.now)))
            runs.start(step, next_run)
            step.do(TypeTurn(seat.launch, next_run.id))


def _may_start(step: Step, run: Run) -> bool:
    # A person may know better, having changed the account or the model.
    if run.kind is not RunKind.ASK and step.seats[run.seat].limited_until:
        return False
    if run.seat == step.fleet.pm.name or run.kind is RunKind.WORK:
        return True
    return not any(card.stage is Stage.PREPARING and card.seat == run.seat for card in step.cards.open())


def typing_progressed(
    step: Step, event: events.TurnTyped | events.TurnMetDialog | events.TurnWithdrawn
) -> None:
    seat = step.seat_of(event.launch)
    # The agent's hook can overtake the news that the paste is done.
    if not (seat and (turn := seat.turn) and turn.run_id == event.run_id and turn.phase is Phase.TYPING):
        return
    if run := step.runs.get(turn.run_id):
        step.record_for(run, event)
    match event:
        case events.TurnTyped():
            step.seats.put(replace(seat, turn=replace(turn, phase=Phase.TYPED, behind_dialog=False)))
            step.start_timer(TimerKind.CONFIRM, seat.id, step.fleet.times.confirm)
        case events.TurnMetDialog():
            step.seats.put(replace(seat, turn=replace(turn, behind_dialog=True)))
        case events.TurnWithdrawn():
            release(step, seat)


def confirmation_overdue(step: Step, seat: Seat) -> None:
    """Some CLIs swallow an Enter that follows a paste closely. Only Enter is ever repeated."""
    times = step.fleet.times
    if not (turn := seat.turn) or not (run := step.runs.get(turn.run_id)):
        return
    if turn.enters < MAX_EXTRA_ENTERS:
        turn = replace(turn, enters=turn.enters + 1)
        step.seats.put(replace(seat, turn=turn))
        step.do(PressEnter(seat.launch, run.id))
        seconds = times.confirm * 2**turn.enters if turn.enters < MAX_EXTRA_ENTERS else times.unconfirmed
        step.start_timer(TimerKind.CONFIRM, seat.id, seconds)
    elif seat.at_desk:
        # The CLI may have queued it behind the turn that it is on.
        step.start_timer(TimerKind.CONFIRM, seat.id, times.unconfirmed)
    else:
        runs.fail(step, run, Notice.NEVER_CONFIRMED)
        if step.fleet.seats[seat.id].adopted:
            step.tell(run.asked_in, Notice.ADOPTED_SEAT_DEAF, seat=seat.id)
        step.seats.put(launches.without_its_conversation(step, step.seats[seat.id]))


def hook_reported(step: Step, report: events.HookReported) -> None:
    if not (seat := step.seat_of(report.launch)):
        return
    match report.kind:
        case HookKind.WARNING:
            _warn(step, seat, report.text)
        case HookKind.STARTED:
            step.seats.put(replace(seat, started=True))
        case HookKind.ASK if report.permission:
            step.record(report)
            asks.request(step, seat, report.ask, report.permission)
        case HookKind.ASK | HookKind.SETTLED:
            asks.clear_screen(step, seat)
        case HookKind.PROMPT:
            _prompted(step, seat, report)
        case _ if report.source in (seat.source, ""):
            _turn_over(step, seat, report)


def turn_faded(step: Step, event: events.TurnFaded) -> None:
    seat = step.seat_of(event.report.launch)
    if seat and seat.running_turn == event.turn_id:
        step.record(event)
        _turn_over(step, seat, event.report)


def _prompted(step: Step, seat: Seat, report: events.HookReported) -> None:
    turn = seat.turn
    seat = replace(seat, blank=seat.blank and seat.loaded != seat.conversation)
    if turn and turn.phase is not Phase.TAKEN and turn.turn_id in report.text:
        run = step.runs.get(turn.run_id)
        seat = replace(seat, at_desk=False, topic=run.asked_in if run else "")
        step.seats.put(replace(seat, turn=replace(turn, phase=Phase.TAKEN), source=report.source))
        step.stop_timer(TimerKind.CONFIRM, seat.id)
        asks.clear_screen(step, seat)
        if run:
            runs.confirm(step, run)
    elif seat.running_turn is None or report.source == seat.source:
        desk.prompted(step, seat, report)


def _turn_over(step: Step, before: Seat, report: events.HookReported) -> None:
    taken = before.turn if before.turn and before.turn.phase is Phase.TAKEN else None
    seat = replace(_with_limit(step, before, report), greeted=True, at_desk=False, trouble="")
    seat = step.seats.put(replace(seat, answered=desk.gist(report)))
    asks.turn_ended(step, seat, answered=report.kind is HookKind.ANSWER)
    if not taken:
        desk.ended(step, before, report)
        return
    run = step.runs.get(taken.run_id)
    if run and taken.sequel and report.kind is HookKind.ERROR:
        step.seats.put(replace(seat, turn=None))
        if reply := step.runs.get(taken.reply):
            runs.cancel(step, reply)
        runs.requeue(
            step, replace(run, sequels=run.sequels + 1, sequel=taken.sequel, conversation=seat.loaded)
        )
        return
    release(step, seat)
    if run:
        _end_run(step, run, report)
    elif card := step.cards.get(taken.card):
        step.record(report, card.session_id, taken.run_id)
        step.record(CardChanged(Change.LATE_RESULT, Actor.WORKER, report.text, seat.id), card.session_id)


def _warn(step: Step, seat: Seat, text: str) -> None:
    told = Told(f"warning:{seat.id}:{text[:200]}", seat.fingerprint)
    if step.told.get(told.id) != told:
        step.told.put(told)
        step.tell(step.session_at(step.general).id, Notice.BRIDGE_WARNING, seat=seat.id, detail=text)


def _with_limit(step: Step, seat: Seat, report: events.HookReported) -> Seat:
    if report.kind is HookKind.LIMIT:
        usual = step.fleet.times.limit
        seconds = usual if report.resets_at is None else report.resets_at - step.now
        seconds = max(seconds, min(SHORTEST_LIMIT_SECONDS, usual))
        step.start_timer(TimerKind.LIMIT, seat.id, seconds)
        # Trying again and finding the same limit is not news. One that comes after work, or lasts long, is.
        retried = seat.turn is not None and step.now - seat.turn.since < RETRY_SECONDS and seconds <= usual
        return replace(seat, limited_until=step.now + seconds, limit_told=seat.limit_told and retried)
    return launches.without_its_limit(step, seat) if report.kind is HookKind.ANSWER else seat


def _end_run(step: Step, run: Run, report: events.HookReported) -> None:
    match report.kind:
        case HookKind.ANSWER:
            runs.answer(step, run, report.text)
        case HookKind.ERROR:
            runs.fail(step, run, Notice.TURN_FAILED, report.text.strip())
        case HookKind.LIMIT:
            runs.fail(step, run, Notice.USAGE_LIMIT, report.text.strip())
        case _:
            runs.fail(step, run, Notice.NO_ANSWER)


def abandon(step: Step, run: Run) -> None:
    """Stop the agent that is still at a run which has ended without it."""
    seat = step.seats.get(run.seat)
    if seat and seat.turn and seat.turn.run_id == run.id:
        step.do(InterruptTurn(seat.launch, run.id))
        step.start_timer(TimerKind.ABANDONED_TURN, seat.id, step.fleet.times.wind_down)


def hurry(step: Step, seat: Seat) -> None:
    """Somebody wants this turn over now. An agent that takes no interrupt would only go on working."""
    if seat.turn and seat.turn.phase is not Phase.TYPING and not step.fleet.seats[seat.id].interruptible:
        cut_short(step, seat)


def cut_short(step: Step, seat: Seat) -> None:
    """End a turn whose run is over, by starting its agent again in the same conversation."""
    # An adopted agent is not ours to end, so it counts as busy until it says otherwise.
    if not step.fleet.seats[seat.id].adopted:
        release(step, seat)
        launches.launch(step, seat)


def abandoned_turn_overdue(step: Step, seat: Seat) -> None:
    if not step.fleet.seats[seat.id].adopted:
        cut_short(step, seat)
    elif seat.turn and seat.turn.phase is not Phase.TAKEN:
        release(step, seat)
    else:
        card = step.cards.get(seat.turn.card if seat.turn else None)
        for session in seat.stopping_for or (card.asked_in if card else step.session_at(step.general).id,):
            step.tell(session, Notice.CANNOT_STOP, seat=seat.id)
