"""event + state -> state + actions.

`reduce` never changes the state it is given, and the same arguments give the same step.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, assert_never

from openarms.core import (
    ask_events,
    asks,
    assignment,
    board,
    card_events,
    chat_events,
    chore,
    commands,
    contracts,
    controls,
    events,
    evidence,
    inbox,
    launches,
    media,
    merging,
    rounds,
    runs,
    schedules,
    seats,
    supervision,
    topics,
    verdicts,
)
from openarms.core.card import Stage
from openarms.core.fleet import Rank
from openarms.core.model import Actor, RunKind, TimerKind
from openarms.core.notices import Notice
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step, timer_id


def reduce(state: State, event: events.Input, now: float, nonce: str) -> Step:
    step = Step(state, now, nonce)
    try:
        if handler := HANDLERS.get(type(event)):
            handler(step, event)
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


def _receive(step: Step, message: chat_events.UserMessageReceived) -> None:
    topics.written_in(step, message.place)
    if message.rank is Rank.VIEWER:
        step.tell_once_a_day(step.session_at(message.place).id, message.author, Notice.VIEWERS_ONLY_READ)
    else:
        inbox.receive(step, message)


def _cancel(step: Step, event: chat_events.RunCancelRequested) -> None:
    if run := step.runs.get(event.run_id):
        runs.cancel(step, run)


def _refuse_lanes(step: Step, event: chat_events.LanesRefused) -> None:
    step.record(event)
    step.tell(step.session_at(step.general).id, Notice.NO_LANES)


def _start(step: Step, event: events.DaemonStarted) -> None:
    step.record(event)
    seats.match_fleet(step)
    assignment.match_fleet(step)
    schedules.match_fleet(step)
    contracts.warn_of_checks(step)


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
            supervision.explain_wait(step, step.runs[timer.subject])
        case TimerKind.CONFIRM:
            seats.confirmation_overdue(step, step.seats[timer.subject])
        case TimerKind.ABANDONED_TURN:
            seats.abandoned_turn_overdue(step, step.seats[timer.subject])
        case TimerKind.RESTART:
            launches.launch(step, step.seats[timer.subject])
        case TimerKind.LIMIT:
            step.seats.put(replace(step.seats[timer.subject], limited_until=None))
        case TimerKind.CARD_WAIT_NOTICE:
            assignment.explain_wait(step, step.cards[timer.subject])
        case TimerKind.REPORTED:
            rounds.end_work(step, step.cards[timer.subject])
        case TimerKind.ARCHIVE:
            controls.archive(step, step.cards[timer.subject], Actor.OPENARMS)
        case TimerKind.SCHEDULE:
            schedules.fire(step, step.schedules[timer.subject])
        case TimerKind.JOIN:
            inbox.stop_joining(step, step.arrivals[timer.subject])
        case TimerKind.ASK:
            asks.expire(step, step.asks[timer.subject])
        case _:
            assert_never(timer.kind)


# Every input but `events.Note`, which is only there to be on record.
HANDLERS: dict[type, Callable[[Step, Any], object]] = {
    chat_events.UserMessageReceived: _receive,
    chat_events.CommandReceived: commands.receive,
    chat_events.OldMessageDecided: runs.decide_old_message,
    chat_events.RunCancelRequested: _cancel,
    chat_events.SeatRequested: supervision.take_request,
    chat_events.TopicNamed: topics.named,
    chat_events.MessageEdited: inbox.edited,
    chat_events.FileFetched: inbox.file_fetched,
    chat_events.FileRefused: media.refused,
    chat_events.ChatMigrated: topics.migrated,
    chat_events.UpdateIgnored: lambda step, event: topics.written_in(step, event.place),
    chore.TopicsListed: topics.listed,
    chore.TopicsRequested: topics.request,
    chore.HistorySaved: topics.history_saved,
    chore.ChoreEnded: topics.ended,
    chore.DeletionDecided: topics.decided,
    chore.TopicChanged: topics.changed,
    chat_events.MessageSent: board.message_sent,
    chat_events.LaneOpened: board.lane_opened,
    chat_events.LaneLost: lambda step, event: step.lanes.remove(event.lane),
    chat_events.LanesRefused: _refuse_lanes,
    chat_events.CardPosted: board.card_posted,
    chat_events.SummaryPosted: lambda step, event: step.summaries.put(event.summary),
    events.HookReported: seats.hook_reported,
    events.SeatLaunched: launches.launched,
    events.SeatLost: seats.lost,
    events.TurnTyped: seats.typing_progressed,
    events.TurnMetDialog: seats.typing_progressed,
    events.TurnWithdrawn: seats.typing_progressed,
    events.TurnWatched: supervision.turn_watched,
    events.TurnFaded: seats.turn_faded,
    ask_events.ScreenSeen: asks.screen_seen,
    ask_events.AskAnswered: asks.answered,
    ask_events.AskPressed: asks.pressed,
    ask_events.AskVanished: asks.vanished,
    ask_events.AskMovedToScreen: asks.moved_to_screen,
    ask_events.AskShown: asks.shown,
    events.ScheduleAdded: schedules.add,
    events.ScheduleRequested: schedules.take_request,
    events.SchedulePlanned: schedules.planned,
    events.DaemonStarted: _start,
    events.TimerFired: _fire,
    card_events.WorkDelegated: contracts.delegate,
    card_events.WorkPrepared: rounds.begin,
    card_events.QuestionAsked: rounds.take_question,
    card_events.ActionProposed: rounds.take_proposal,
    card_events.WorkReported: rounds.take_report,
    card_events.EvidenceGathered: evidence.take,
    card_events.WorkSaved: evidence.take_saved,
    card_events.VerdictGiven: verdicts.take_verdict,
    card_events.CardRequested: controls.take_request,
    card_events.MergeBuilt: merging.built,
    card_events.MergeLanded: merging.landed,
    card_events.MergeOvertaken: merging.overtaken,
    card_events.WorkFailed: merging.failed,
    card_events.AfterMergeRan: merging.after_merge_ran,
}


def _settle(step: Step) -> None:
    """Follow a change through to the other machines, which keeps them from importing each other."""
    for ending in step.endings:
        seats.abandon(step, ending.run)
        if ending.cause is Notice.USAGE_LIMIT and ending.run.schedule:
            runs.try_again(step, ending.run)
        if (card := step.cards.get(ending.run.card)) and card.open:
            rounds.run_ended(step, card, ending)
            limited = ending.cause is Notice.USAGE_LIMIT and ending.run.kind is RunKind.WORK
            if limited and card.stage is Stage.WORKING and step.cards[card.id].stage is Stage.RESUMING:
                supervision.park(step, step.cards[card.id])
    for id in step.left:
        if card := step.cards.get(id):
            evidence.worker_left(step, card)
    supervision.confirm_stops(step)
    # The PM's ordinary turns change nothing for any card, and must not pay for looking at them all.
    pm = step.seats[step.fleet.pm.name] if step.seats.written else None
    seats_matter = pm and (pm.limited_until or pm.given_up or step.seats.written.keys() != {pm.id})
    if step.cards.written or seats_matter or any(ending.run.card for ending in step.endings):
        assignment.advance(step)
    if step.runs.written or step.seats.written or step.cards.written:
        seats.dispatch(step)
    asks.follow_seats(step)
    if any(not (seat and seat.ready and not seat.at_desk) for seat in step.seats.written.values()):
        assignment.watch_waiting_cards(step)
