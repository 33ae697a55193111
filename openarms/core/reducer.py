"""event + state -> state + actions.

`reduce` never changes the state it is given, and the same arguments give the same step.
"""

from typing import assert_never

from openarms.core import assignment, board, cards, events, runs, seats
from openarms.core.actions import Notice
from openarms.core.model import Stage, TimerKind
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step, timer_id


def reduce(state: State, event: events.Input, now: float, nonce: str) -> Step:
    step = Step(state, now, nonce)
    try:
        _apply(step, event)
    except Refusal as refusal:
        step = Step(state, now, nonce)
        step.record(events.RequestRefused(repr(event), str(refusal)))
        step.reply = Reply(str(refusal), refused=True)
        return step
    # No input goes unrecorded: one that no conversation or card claimed is logged as it came.
    if not step.log:
        step.record(event)
    _settle(step)
    return step


def _apply(step: Step, event: events.Input) -> None:
    match event:
        case events.UserMessageReceived():
            runs.receive(step, event)
        case events.HookReported():
            seats.hook_reported(step, event)
        case events.TurnTyped() | events.TurnMetDialog() | events.TurnWithdrawn():
            seats.typing_progressed(step, event)
        case events.OldMessageDecided():
            runs.decide_old_message(step, event)
        case events.RunCancelRequested():
            if run := step.runs.get(event.run_id):
                runs.cancel(step, run)
        case events.TopicNamed():
            runs.name_topic(step, event)
        case events.SeatLaunched():
            seats.launched(step, event)
        case events.SeatLost():
            seats.lost(step, event)
        case events.WorkDelegated():
            assignment.delegate(step, event)
        case events.WorkReported():
            cards.take_report(step, event)
        case events.ChecksFinished():
            cards.take_results(step, event)
        case events.VerdictGiven():
            cards.take_verdict(step, event)
        case events.LaneOpened():
            board.lane_opened(step, event)
        case events.LaneLost():
            step.lanes.remove(event.lane)
        case events.LanesRefused():
            step.record(event)
            step.tell(step.session_at(step.fleet.general).id, Notice.NO_LANES)
        case events.CardPosted():
            board.card_posted(step, event)
        case events.DaemonStarted():
            step.record(event)
            seats.match_fleet(step)
            assignment.match_fleet(step)
        case events.TimerFired():
            _fire(step, event)
        case _:
            _: events.Note = event


def _fire(step: Step, fired: events.TimerFired) -> None:
    timer = step.timers.get(timer_id(fired.kind, fired.subject))
    # It may have been stopped or set again while this event was on its way.
    if timer is None or timer.due != fired.due:
        return
    step.timers.remove(timer.id)
    match timer.kind:
        case TimerKind.RUN_TIMEOUT:
            run = step.runs[timer.subject]
            step.record_for(run, fired)
            runs.fail(step, run, Notice.TIMED_OUT)
        case TimerKind.WAIT_NOTICE:
            seats.explain_wait(step, step.runs[timer.subject])
        case TimerKind.CONFIRM:
            seats.confirmation_overdue(step, step.seats[timer.subject])
        case TimerKind.ABANDONED_TURN:
            seats.abandoned_turn_overdue(step, step.seats[timer.subject])
        case TimerKind.RESTART:
            seats.launch(step, step.seats[timer.subject])
        case TimerKind.CARD_WAIT_NOTICE:
            assignment.explain_wait(step, step.cards[timer.subject])
        case TimerKind.REPORTED:
            cards.start_checks(step, step.cards[timer.subject])
        case TimerKind.ARCHIVE:
            cards.move(step, step.cards[timer.subject], Stage.ARCHIVED)
        case _:
            assert_never(timer.kind)


def _settle(step: Step) -> None:
    """Follow a change through to the other machines, which keeps them from importing each other."""
    for ending in step.endings:
        seats.abandon(step, ending.run)
        cards.run_ended(step, ending)
    pm = step.fleet.pm.name
    if (
        step.cards.written
        or any(ending.run.card for ending in step.endings)
        or any(name != pm for name in step.seats.written)
    ):
        assignment.assign(step)
    if step.runs.written or step.seats.written:
        seats.dispatch(step)
    if any(not (seat and seat.ready) for seat in step.seats.written.values()):
        assignment.watch_waiting_cards(step)
