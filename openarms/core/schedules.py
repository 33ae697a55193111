"""Schedules. Each has one timer, for its next firing, so all that were missed come to a single one."""

from dataclasses import replace

from openarms.core import briefs, events, runs
from openarms.core.actions import PlanSchedule, SendView
from openarms.core.model import RunKind, Schedule, TimerKind
from openarms.core.notices import Verb, View
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step

DIGEST = "digest"
MAX_SCHEDULES = 50


def add(step: Step, event: events.ScheduleAdded) -> None:
    if len(listed(step)) >= MAX_SCHEDULES:
        raise Refusal(f"There are already {MAX_SCHEDULES} schedules. Delete one first.")
    schedule = Schedule(
        step.next_number("schedule"),
        event.title,
        event.prompt,
        step.topic_of(event.caller),
        event.due,
        event.every,
        event.cron,
        anchor=event.due,
        timezone=step.fleet.timezone,
    )
    _arm(step, schedule, event.due)
    step.reply = Reply(f"Schedule {schedule.id}, “{schedule.title}”, is set.")


def listed(state: State) -> list[Schedule]:
    return [schedule for schedule in state.schedules if schedule.id != DIGEST]


def take_request(step: Step, event: events.ScheduleRequested) -> None:
    name = event.schedule.strip().casefold()
    found = [s for s in listed(step) if s.id == name] or [
        s for s in listed(step) if s.title.casefold() == name
    ]
    if len(found) != 1:
        raise Refusal(f"“{event.schedule}” does not name one schedule. Use its number from the list.")
    schedule = found[0]
    if event.verb is Verb.RESUME and schedule.paused:
        _plan(step, replace(schedule, paused=False))
    elif event.verb is Verb.DELETE or (event.verb is Verb.PAUSE and not schedule.paused):
        step.stop_timer(TimerKind.SCHEDULE, schedule.id)
        step.schedules.put(replace(schedule, paused=True, ended=event.verb is Verb.DELETE))
    else:
        raise Refusal(f"“{schedule.title}” is already {'paused' if schedule.paused else 'running'}.")
    step.reply = Reply(f"“{schedule.title}” is {event.verb}d.")


def fire(step: Step, schedule: Schedule) -> None:
    # A plan that comes late, or after the clock was set back, can name an instant that has had its firing.
    if schedule.fired_for is None or (schedule.due or 0) > schedule.fired_for:
        schedule = replace(schedule, fired_for=schedule.due)
        _carry_out(step, schedule)
    if schedule.every or schedule.cron:
        _plan(step, schedule)
    else:
        step.schedules.put(replace(schedule, ended=True))


def _carry_out(step: Step, schedule: Schedule) -> None:
    if schedule.id == DIGEST:
        step.do(SendView(step.general, View.DIGEST))
    elif not any(run.schedule == schedule.id for run in step.runs):
        # While the PM has not dealt with the last firing, another would only pile up behind it.
        text = briefs.scheduled(schedule)
        run = runs.for_pm(step, RunKind.SCHEDULED, text, schedule.asked_in, schedule.asked_in)
        step.runs.put(replace(run, schedule=schedule.id, schedule_title=schedule.title))


def _plan(step: Step, schedule: Schedule) -> None:
    if schedule.every or schedule.cron:
        step.stop_timer(TimerKind.SCHEDULE, schedule.id)
        step.schedules.put(replace(schedule, due=None, timezone=step.fleet.timezone))
        step.do(PlanSchedule(schedule.id))
    else:
        _arm(step, schedule, schedule.anchor)


def planned(step: Step, event: events.SchedulePlanned) -> None:
    schedule = step.schedules.get(event.schedule)
    if schedule and schedule.due is None and not schedule.paused:
        _arm(step, schedule, event.due)


def _arm(step: Step, schedule: Schedule, due: float) -> None:
    step.schedules.put(replace(schedule, due=due))
    step.start_timer(TimerKind.SCHEDULE, schedule.id, due - step.now)


def match_fleet(step: Step) -> None:
    """The digest follows the configuration, and cron times follow the owner's time zone."""
    digest = step.schedules.get(DIGEST)
    if (digest.cron if digest else "") != step.fleet.digest:
        step.stop_timer(TimerKind.SCHEDULE, DIGEST)
        step.schedules.remove(DIGEST)
        if step.fleet.digest:
            _plan(step, Schedule(DIGEST, "", "", "", None, cron=step.fleet.digest))
    for schedule in step.schedules:
        missed = schedule.due is not None and schedule.due <= step.now
        if schedule.cron and schedule.timezone != step.fleet.timezone and not (schedule.paused or missed):
            _plan(step, schedule)
