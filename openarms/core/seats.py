"""The seat machine: one launch and one turn at a time.

A turn is TYPING until the paste is done, TYPED until the agent's hook quotes its id, and TAKEN until
the agent ends it. Only a TAKEN turn can be answered. Whatever names an earlier launch or another
turn changes nothing, and so is merely logged.
"""

from dataclasses import replace

from openarms.core import events, runs
from openarms.core.actions import InterruptTurn, LaunchSeat, Notice, PressEnter, TypeTurn
from openarms.core.events import HookKind
from openarms.core.model import Phase, Run, RunKind, RunStatus, Seat, TimerKind, Turn
from openarms.core.step import Step

MAX_EXTRA_ENTERS = 3
# A text that two agents died on unconfirmed may be what killed them.
MAX_DROPS = 2
FAILURES_BEFORE_NOTICE = 3
STABLE_SECONDS = 60
MAX_RESTART_SECONDS = 300


def match_fleet(step: Step) -> None:
    """Bring the stored seats in line with the configuration."""
    for name in step.fleet.seats:
        seat = step.seats.put(step.seats.get(name) or Seat(name))
        if not seat.launch:
            launch(step, seat)
    for seat in step.seats:
        if seat.id not in step.fleet.seats:
            _vacate(step, seat, "its seat was removed from the configuration")
            step.stop_timer(TimerKind.RESTART, seat.id)
            step.seats.remove(seat.id)
    for run in step.runs:
        if run.status is RunStatus.WAITING_LLM:
            continue
        if run.kind is not RunKind.WORK:
            step.runs.put(replace(run, seat=step.fleet.pm.name))
        elif run.seat not in (worker.name for worker in step.fleet.workers):
            runs.fail(step, run, Notice.SEAT_STOPPED, "it is no longer a worker")


def launch(step: Step, seat: Seat) -> None:
    fingerprint = step.fleet.seats[seat.id].fingerprint
    seat = step.seats.put(
        Seat(seat.id, step.mint(), step.now, fingerprint, failures=seat.failures, trouble=seat.trouble)
    )
    step.stop_timer(TimerKind.RESTART, seat.id)
    step.do(LaunchSeat(seat.id, seat.launch))


def launched(step: Step, event: events.SeatLaunched) -> None:
    if seat := step.seat_of(event.launch):
        step.seats.put(replace(seat, pane=event.pane))


def lost(step: Step, event: events.SeatLost) -> None:
    if not (seat := step.seat_of(event.launch)):
        return
    step.record(event)
    _vacate(step, seat, event.reason)
    failures = 1 if step.now - seat.launched_at > STABLE_SECONDS else seat.failures + 1
    step.seats.put(Seat(seat.id, failures=failures, trouble=event.reason))
    delay = step.fleet.times.restart * 2 ** min(failures - 1, 16)
    step.start_timer(TimerKind.RESTART, seat.id, min(delay, MAX_RESTART_SECONDS))
    if failures == FAILURES_BEFORE_NOTICE:
        general = step.session_at(step.fleet.general)
        step.tell(general.id, Notice.SEAT_KEEPS_STOPPING, seat=seat.id, detail=event.reason)


def _vacate(step: Step, seat: Seat, reason: str) -> None:
    if not (turn := seat.turn):
        return
    _release(step, seat)
    if not (run := step.runs.get(turn.run_id)):
        return
    run = replace(run, dropped=run.dropped + (turn.phase is Phase.TYPED))
    if turn.phase is Phase.TAKEN or run.dropped >= MAX_DROPS:
        runs.fail(step, run, Notice.SEAT_STOPPED, reason)
    else:
        runs.requeue(step, run)


def _release(step: Step, seat: Seat) -> None:
    step.stop_timer(TimerKind.CONFIRM, seat.id)
    step.stop_timer(TimerKind.ABANDONED_TURN, seat.id)
    step.seats.put(replace(seat, turn=None))


def dispatch(step: Step) -> None:
    """Give each free seat its oldest waiting run, or the launch that its new configuration needs."""
    for seat in step.seats:
        if seat.launch and seat.idle and seat.fingerprint != step.fleet.seats[seat.id].fingerprint:
            launch(step, seat)
    for run in step.runs:
        if run.status is RunStatus.QUEUED and (seat := step.seats[run.seat]).ready and seat.idle:
            step.seats.put(replace(seat, turn=Turn(run.id, run.turn_id)))
            runs.start(step, run)
            step.do(TypeTurn(seat.launch, run.id))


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
            _release(step, seat)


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


def hook_reported(step: Step, report: events.HookReported) -> None:
    if not (seat := step.seat_of(report.launch)):
        return
    turn = seat.turn
    taken = turn if turn and turn.phase is Phase.TAKEN else None
    if report.kind is HookKind.PROMPT:
        if turn and not taken and turn.turn_id in report.text:
            step.seats.put(replace(seat, turn=replace(turn, phase=Phase.TAKEN), at_desk=False))
            step.stop_timer(TimerKind.CONFIRM, seat.id)
            if run := step.runs.get(turn.run_id):
                runs.confirm(step, run)
        elif not taken:
            step.seats.put(replace(seat, at_desk=True))
        return
    seat = step.seats.put(replace(seat, greeted=True, at_desk=False, trouble=""))
    if not taken:
        return
    _release(step, seat)
    if run := step.runs.get(taken.run_id):
        _end_run(step, run, report)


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


def abandoned_turn_overdue(step: Step, seat: Seat) -> None:
    _release(step, seat)
    launch(step, seat)


def explain_wait(step: Step, run: Run) -> None:
    """Say why a run has not reached its agent, once for each reason. Only a topic's first run speaks."""
    step.start_timer(TimerKind.WAIT_NOTICE, run.id, step.fleet.times.wait_notice)
    seat = step.seats[run.seat]
    turn = seat.turn
    in_line = (other for other in step.runs if other.status is not RunStatus.WAITING_HUMAN)
    if run != next(other for other in in_line if (other.seat, other.asked_in) == (seat.id, run.asked_in)):
        return
    if not seat.ready:
        notice = Notice.WAITS_FOR_RESTART if seat.trouble else Notice.WAITS_FOR_START
    elif turn and turn.behind_dialog and turn.phase is Phase.TYPING:
        notice = Notice.WAITS_FOR_DIALOG
    elif turn is None or seat.at_desk:
        notice = Notice.WAITS_FOR_DESK
    elif turn.run_id != run.id:
        notice = Notice.WAITS_FOR_TOPIC
    elif turn.phase is Phase.TYPING:
        notice = Notice.WAITS_FOR_PROMPT
    else:
        notice = Notice.WAITS_FOR_CONFIRMATION
    if notice not in run.told:
        step.runs.put(replace(run, told=(*run.told, notice.value)))
        step.tell(run.asked_in, notice, seat=seat.id, detail=seat.trouble)
