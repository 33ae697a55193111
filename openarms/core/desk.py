"""Turns that OpenArms did not type. They are shown in the forum, and never become runs."""

from dataclasses import replace

from openarms.core import events, media
from openarms.core.actions import SendAnswer
from openarms.core.events import HookKind
from openarms.core.model import Seat
from openarms.core.notices import Notice
from openarms.core.step import Step

HEADER_START = "[OpenArms | "


def prompted(step: Step, seat: Seat, report: events.HookReported) -> None:
    """With no text, the agent has begun a turn by itself, as when a background task ends."""
    # With a header, it is a turn of ours that was given up, or that the CLI reports for a second time.
    typed = report.text.strip() if HEADER_START not in report.text else ""
    if seat.running_turn is None:
        seat = replace(seat, at_desk=True, answered="", source=report.source)
    if typed:
        seat = replace(seat, topic="")
        _mirror(step, step.desk_topic(seat.id), seat, Notice.TYPED_AT_DESK, typed, silent=True)
    step.seats.put(seat)


def ended(step: Step, seat: Seat, report: events.HookReported) -> None:
    """`seat` is as it was before the report. An answer may also be a late or a second one to our own turn."""
    topic = seat.topic or step.desk_topic(seat.id)
    if report.kind is HookKind.ANSWER and report.text.strip() and gist(report) != seat.answered:
        words, paths = media.take(report.text)
        if words.strip():
            _mirror(step, topic, seat, Notice.SAID_AT_DESK, words, silent=not seat.topic)
        media.send(step, seat.id, topic, paths)
    elif report.kind in (HookKind.ERROR, HookKind.LIMIT) and seat.at_desk and not seat.stopping_for:
        _mirror(step, topic, seat, Notice.FAILED_AT_DESK, report.text, silent=not seat.topic)


def gist(report: events.HookReported) -> str:
    return f"{len(report.text)} {report.text[:80]} {report.text[-80:]}"


def _mirror(step: Step, topic: str, seat: Seat, heading: Notice, text: str, *, silent: bool) -> None:
    if place := step.sessions[topic].place:
        step.do(SendAnswer(place, text, heading, seat.id, silent, plain=heading is not Notice.SAID_AT_DESK))
