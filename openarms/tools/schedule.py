"""The PM's tool for schedules. Every reply says what time it is, which a model has no way to know."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Annotated

from pydantic import Field

from openarms.core import events, schedules
from openarms.core.fleet import Role, SeatSpec
from openarms.core.model import Schedule
from openarms.core.notices import Verb
from openarms.core.step import Refusal
from openarms.timing import recurrence
from openarms.tools.base import ANY_CASE, MAX_TITLE, Line, Means, Tool, one_line

# Each firing is a turn of the PM's model and a message in the forum.
SHORTEST_INTERVAL_SECONDS = 60


class _Action(StrEnum):
    CREATE = auto()
    LIST = auto()
    PAUSE = auto()
    RESUME = auto()
    DELETE = auto()


class ManageSchedule(Tool):
    """Have a text brought to you later, as a turn in this topic: once (at), at an interval (every), or by
    the calendar (cron). Times are in the person's time zone. Also lists, pauses, resumes and deletes."""

    name = "openarms_schedule"
    roles = (Role.PM,)

    action: Annotated[_Action, ANY_CASE] = Field(_Action.CREATE, description="By default, create.")
    title: Line = Field(
        "", max_length=MAX_TITLE, description="A short name. To change a schedule, its title or number."
    )
    prompt: str = Field("", description="What you are to do then. It has to stand alone.")
    at: Line = Field("", description="'2031-05-17 09:00', 'tomorrow 09:00', '18:30' or 'in 20m'.")
    every: Line = Field("", description="'30m', '2h' or '1 day'. With `at`, that is the first time.")
    cron: Line = Field("", description="Five crontab fields, such as '0 9 * * 1-5'. Sunday is 0 or 7.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input | str:
        if self.action is _Action.LIST:
            return await self.afterword(means)
        if self.action is not _Action.CREATE:
            return events.ScheduleRequested(Verb(self.action), self.title)
        if not self.prompt.strip() or bool(self.cron) == bool(self.at or self.every):
            raise Refusal("Nothing was done. Give a prompt, and either cron, or at or every.")
        now, title = means.engine.clock(), self.title or one_line(self.prompt)[:MAX_TITLE]
        try:
            every = recurrence.interval(self.every) if self.every else None
            if every is not None and every < SHORTEST_INTERVAL_SECONDS:
                raise ValueError("The shortest interval is a minute.")
            if self.cron:
                due = recurrence.next_cron(self.cron, now, means.zone)
            else:
                due = recurrence.moment(self.at, now, means.zone) if self.at else now + (every or 0)
        except ValueError as error:
            raise Refusal(f"Nothing was done. {error}") from None
        return events.ScheduleAdded(caller.name, title, self.prompt, due, every, self.cron)

    async def afterword(self, means: Means) -> str:
        def local(moment: float) -> str:
            return f"{datetime.fromtimestamp(moment, means.zone):%a %Y-%m-%d %H:%M}"

        def line(schedule: Schedule) -> str:
            rule = f"cron {schedule.cron}" if schedule.cron else "once"
            rule = f"every {schedule.every:g} s" if schedule.every else rule
            when = (
                "paused" if schedule.paused else f"next {local(schedule.due)}" if schedule.due else "running"
            )
            return f"{schedule.id}. {schedule.title} ({rule}): {when}"

        lines = [line(schedule) for schedule in schedules.listed(means.state)] or ["There are no schedules."]
        return "\n".join([*lines, f"It is now {local(means.engine.clock())} in {means.zone.key}."])
