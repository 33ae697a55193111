"""Works out when a schedule fires next. The reducer has no calendar."""

from zoneinfo import ZoneInfo

from openarms.core.actions import PlanSchedule
from openarms.core.events import SchedulePlanned
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.timing import recurrence


class Planner:
    def __init__(self, engine: Engine, zone: ZoneInfo) -> None:
        self._engine = engine
        self._zone = zone

    async def perform(self, job: Job[PlanSchedule]) -> None:
        if not (schedule := self._engine.state.schedules.get(job.action.schedule)):
            return
        now = self._engine.clock()
        if not schedule.every:
            due = recurrence.next_cron(schedule.cron, now, self._zone)
        elif schedule.anchor > now:
            due = schedule.anchor
        else:
            due = recurrence.next_interval(schedule.anchor, schedule.every, now)
        await job.finish(SchedulePlanned(schedule.id, due))
