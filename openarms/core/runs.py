"""A run's life, whatever fills its seat: queued, started, and ended exactly once.

A run that a person is waiting for never ends in silence: they get the answer or the reason.
"""

from dataclasses import replace

from openarms.core import events
from openarms.core.actions import SendAnswer
from openarms.core.model import Run, RunKind, RunStatus, TimerKind
from openarms.core.notices import Button, Notice, Verb
from openarms.core.step import Ending, Refusal, Step

_MISHAPS = {
    Notice.NO_ANSWER: "The turn ended with no answer.",
    Notice.TURN_FAILED: "The turn failed: {detail}",
    Notice.USAGE_LIMIT: "The agent hit its usage limit. {detail}",
    Notice.SEAT_STOPPED: "The agent stopped during the turn: {detail}",
    Notice.NEVER_CONFIRMED: "The agent never confirmed the turn.",
    Notice.TIMED_OUT: "The turn ran out of time.",
}


def new_id(step: Step) -> str:
    return f"run_{step.mint()}"


def receive(step: Step, message: events.UserMessageReceived, about: str = "", seat: str = "") -> Run | None:
    """`about` is the title of the card, or the first line of the message, to which this is a reply."""
    session = step.session_at(message.place)
    if message.topic and not session.title:
        step.sessions.put(replace(session, title=message.topic))
    if message.has_attachment:
        step.tell(session.id, Notice.ATTACHMENT_LEFT_OUT)
    if not message.text:
        step.record(message, session.id)
        return None
    text = message.text
    if message.has_attachment:
        text += "\n\n(This came with an attachment that OpenArms could not pass on.)"
    if about:
        text += f"\n\n(This is a reply to “{about}”.)"
    seat = seat or step.seat_serving(session)
    run = Run(new_id(step), session.id, seat, RunKind.ASK, message.sender, text, session.id)
    step.record_for(run, message)
    age = step.now - message.sent_at
    if age > step.fleet.times.old_message:
        step.runs.put(replace(run, status=RunStatus.WAITING_HUMAN))
        hours = str(round(age / 3600))
        buttons = (Button(verb, subject=run.id) for verb in (Verb.DELIVER, Verb.DROP))
        step.tell(session.id, Notice.OLD_MESSAGE, *buttons, hours=hours, text=message.text)
        return None
    return enqueue(step, run)


def decide_old_message(step: Step, decision: events.OldMessageDecided) -> None:
    run = step.runs.get(decision.run_id)
    if run is None or run.status is not RunStatus.WAITING_HUMAN:
        raise Refusal("That message has already been dealt with.")
    step.record_for(run, decision)
    if decision.deliver:
        enqueue(step, run)
    else:
        cancel(step, run)


def name_topic(step: Step, named: events.TopicNamed) -> None:
    session = step.sessions.put(replace(step.session_at(named.place), title=named.title))
    step.record(named, session.id)


def for_pm(
    step: Step, kind: RunKind, text: str, session_id: str, asked_in: str, card: str | None = None
) -> Run:
    """Queue a turn that OpenArms itself has for the PM."""
    return enqueue(
        step, Run(new_id(step), session_id, step.fleet.pm.name, kind, "OpenArms", text, asked_in, card)
    )


def enqueue(step: Step, run: Run) -> Run:
    step.start_timer(TimerKind.WAIT_NOTICE, run.id, step.fleet.times.wait_notice)
    return step.runs.put(replace(run, status=RunStatus.QUEUED))


def start(step: Step, run: Run) -> None:
    # Anew, or a long wait could be followed by a complaint about the moment that typing takes.
    step.start_timer(TimerKind.WAIT_NOTICE, run.id, step.fleet.times.wait_notice)
    step.runs.put(replace(run, status=RunStatus.WAITING_LLM))
    step.record_for(run, events.RunStarted(), events.RunStatusChanged(RunStatus.WAITING_LLM))


def confirm(step: Step, run: Run) -> None:
    step.record_for(run, events.LLMCallStarted())
    step.stop_timer(TimerKind.WAIT_NOTICE, run.id)
    # Only from here on: a message that is still waiting to be typed must not run out of time.
    if step.fleet.times.turn is not None:
        step.start_timer(TimerKind.RUN_TIMEOUT, run.id, step.fleet.times.turn)


def requeue(step: Step, run: Run) -> None:
    """Give back a run that its agent never confirmed. It keeps its place in the queue."""
    step.record_for(enqueue(step, run), events.RunStatusChanged(RunStatus.QUEUED))


def try_again(step: Step, limited: Run) -> None:
    """As a new run, since a pane takes no turn twice."""
    enqueue(step, replace(limited, id=new_id(step), told=(), sequel=""))


def answer(step: Step, run: Run, text: str) -> None:
    if not text.strip():
        fail(step, run, Notice.NO_ANSWER)
        return
    step.record_for(
        run, events.LLMResponseReceived(text), events.FinalAnswerEmitted(text), events.RunCompleted()
    )
    if place := step.sessions[run.session_id].place:
        step.do(SendAnswer(place, text))
    _end(step, Ending(replace(run, status=RunStatus.COMPLETED), answer=text))


def fail(step: Step, run: Run, cause: Notice, detail: str = "") -> None:
    mishap = _MISHAPS[cause].format(detail=detail).strip()
    if cause is not Notice.TIMED_OUT:
        step.record_for(run, events.LLMCallFailed(mishap))
    step.record_for(run, events.RunFailed(mishap))
    # A turn of OpenArms's own waits out a usage limit, and the person is told that instead.
    if run.schedule and cause is not Notice.USAGE_LIMIT:
        step.tell(
            run.session_id, Notice.SCHEDULE_FAILED, title=run.schedule_title, seat=run.seat, detail=detail
        )
    elif run.kind is RunKind.ASK or cause is not Notice.USAGE_LIMIT:
        step.tell(run.session_id, cause, seat=run.seat, detail=detail)
    _end(step, Ending(replace(run, status=RunStatus.FAILED), mishap=mishap, cause=cause))


def cancel(step: Step, run: Run) -> None:
    step.record_for(run, events.RunCancelled())
    _end(step, Ending(replace(run, status=RunStatus.CANCELLED), mishap="The turn was cancelled."))


def _end(step: Step, ending: Ending) -> None:
    step.runs.put(ending.run)
    step.stop_timer(TimerKind.WAIT_NOTICE, ending.run.id)
    step.stop_timer(TimerKind.RUN_TIMEOUT, ending.run.id)
    step.endings.append(ending)
