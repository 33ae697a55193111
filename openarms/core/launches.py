"""Starting a seat's agent, and starting it again when it stops: in the same conversation, with back-off,
and not for ever.
"""

from dataclasses import replace

from openarms.core import events
from openarms.core.actions import LaunchSeat
from openarms.core.model import Seat, TimerKind
from openarms.core.notices import Button, Notice, Verb
from openarms.core.step import Step

FAILURES_BEFORE_NOTICE = 3
# With the default back-off, about four minutes of trying.
MAX_FAILURES = 9
STABLE_SECONDS = 60
MAX_RESTART_SECONDS = 300
# Looking for an adopted pane starts no agent, so it goes on for ever.
MAX_ADOPTION_SECONDS = 30


def launch(step: Step, seat: Seat, conversation: str = "") -> None:
    spec = step.fleet.seats[seat.id]
    if seat.fingerprint != spec.fingerprint or not seat.conversation:
        # Another agent, or another folder: nothing that was said before can be taken up.
        seat, conversation = without_its_limit(step, without_its_conversation(step, seat)), ""
    seat = replace(down(seat), launch=step.mint(), launched_at=step.now, fingerprint=spec.fingerprint)
    step.seats.put(
        replace(seat, provider=spec.provider, given_up=False, loaded=conversation or seat.conversation)
    )
    step.stop_timer(TimerKind.RESTART, seat.id)
    step.do(LaunchSeat(seat.id, seat.launch))


def down(seat: Seat) -> Seat:
    return replace(
        seat, launch="", pane=None, started=False, greeted=False, turn=None, at_desk=False, source=""
    )


def renewed(step: Step, seat: Seat) -> Seat:
    return replace(seat, conversation=step.mint(), blank=True)


def without_its_conversation(step: Step, seat: Seat) -> Seat:
    """For an agent that may be unable to take up what was said before. A contract stands alone."""
    for card in step.cards.open():
        if card.seat == seat.id and card.conversation:
            step.cards.put(replace(card, conversation=""))
    for run in step.runs:
        if run.seat == seat.id and run.conversation:
            step.runs.put(replace(run, conversation="", sequel=run.sequel and f"{run.text}\n\n{run.sequel}"))
    return renewed(step, seat)


def without_its_limit(step: Step, seat: Seat) -> Seat:
    step.stop_timer(TimerKind.LIMIT, seat.id)
    return replace(seat, limited_until=None, limit_told=False)


def launched(step: Step, event: events.SeatLaunched) -> None:
    if seat := step.seat_of(event.launch):
        seat = replace(seat, pane=event.pane)
        # A pane is adopted only once its agent has said that it is ready.
        step.seats.put(replace(seat, greeted=True, trouble="") if step.fleet.seats[seat.id].adopted else seat)


def restart_later(step: Step, seat: Seat, reason: str) -> None:
    adopted = step.fleet.seats[seat.id].adopted
    failures = 1 if step.now - seat.launched_at > STABLE_SECONDS else seat.failures + 1
    if failures == FAILURES_BEFORE_NOTICE and seat.pane:
        # It starts and dies each time, and the conversation that it resumes may be why.
        seat = without_its_conversation(step, seat)
    given_up = failures >= MAX_FAILURES and not adopted
    step.seats.put(replace(down(seat), failures=failures, trouble=reason, given_up=given_up))
    if not given_up:
        delay = step.fleet.times.restart * 2 ** min(failures - 1, 16)
        longest = MAX_ADOPTION_SECONDS if adopted else MAX_RESTART_SECONDS
        step.start_timer(TimerKind.RESTART, seat.id, min(delay, longest))
    if given_up or failures == FAILURES_BEFORE_NOTICE:
        general = step.session_at(step.general).id
        notice = Notice.SEAT_GIVEN_UP if given_up else Notice.SEAT_KEEPS_STOPPING
        buttons = [] if adopted else [Button(Verb.RESTART, seat=seat.id)]
        step.tell(general, Notice.SEAT_ABSENT if adopted else notice, *buttons, seat=seat.id, detail=reason)
