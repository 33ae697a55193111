"""A run's life, whatever fills its seat: queued, started, and ended exactly once.

A run that a person is waiting for never ends in silence: they get the answer or the reason.
"""

from dataclasses import replace

from openarms.core import chat_events, events, media
from openarms.core.actions import SendAnswer, SendNotice
from openarms.core.fleet import Rank
from openarms.core.model import Part, Run, RunKind, RunStatus, TimerKind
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


def receive(
    step: Step, message: chat_events.UserMessageReceived, about: str = "", seat: str = ""
) -> Run | None:
    """`about` is what this is a reply to. Returns the run, if it is queued."""
    session = step.session_at(message.place)
    if message.topic and not session.title:
        step.sessions.put(replace(session, title=message.topic))
    if message.left_out:
        step.tell(session.id, Notice.ATTACHMENT_LEFT_OUT)
    if not message.text:
        step.record(message, session.id)
        return None
    text = message.text
    if message.left_out:
        text += "\n\n(This came with an attachment that OpenArms could not pass on.)"
    if about:
        text += f"\n\n(This is a reply to “{about}”.)"
    # The mark comes first, since a person chooses their own name.
    sender = message.sender if message.rank is Rank.OWNER else f"(not an owner) {message.sender}"
    run = Run(
        new_id(step), session.id, seat or step.seat_serving(session), RunKind.ASK, sender, text, session.id
    )
    parts = message.parts or (Part(message.message, message.text),)
    run = replace(run, files=message.paths, parts=parts, rank=message.rank, author=message.author)
    step.record_for(run, message)
    age = step.now - message.sent_at
    if run.rank is Rank.MEMBER:
        _put_to_owner(step, run, Notice.MEMBER_ASKS)
    elif age > step.fleet.times.old_message:
        _put_to_owner(step, run, Notice.OLD_MESSAGE, hours=str(round(age / 3600)), text=message.text)
    else:
        return enqueue(step, run)
    return None


def _put_to_owner(step: Step, run: Run, notice: Notice, **values: str) -> None:
    step.runs.put(replace(run, status=RunStatus.WAITING_HUMAN))
    buttons = (Button(verb, subject=run.id) for verb in (Verb.DELIVER, Verb.DROP))
    shown = values or {"name": run.sender.partition(") ")[2], "seat": run.seat, "whole": run.text}
    if place := step.sessions[run.session_id].place:
        step.do(SendNotice(place, notice, shown, tuple(buttons), waiting=run.id))


def revise(step: Step, run: Run) -> None:
    """A tap holds for the words that it was given for, so a member's edit is put to the owner anew."""
    if run.rank is Rank.MEMBER:
        cancel(step, step.runs[run.id])
        _put_to_owner(step, replace(run, id=new_id(step)), Notice.MEMBER_ASKS)
    else:
        step.runs.put(run)


def decide_old_message(step: Step, decision: chat_events.OldMessageDecided) -> None:
    run = step.runs.get(decision.run_id)
    if run is None or run.status is not RunStatus.WAITING_HUMAN:
        raise Refusal("That message has already been dealt with.")
    step.record_for(run, decision)
    if decision.deliver:
        enqueue(step, run)
    else:
        cancel(step, run)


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
    words, paths = media.take(text)
    step.record_for(
        run, events.LLMResponseReceived(text), events.FinalAnswerEmitted(words), events.RunCompleted()
    )
    if words.strip() and (place := step.sessions[run.session_id].place):
        step.do(SendAnswer(place, words, awaited=run.kind is RunKind.ASK))
    run = media.send_for(step, run, paths)
    _end(
        step,
        Ending(replace(run, status=RunStatus.COMPLETED), answer=words if words.strip() else media.ONLY_FILES),
    )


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
