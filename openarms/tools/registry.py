"""Every tool, by its name."""

from openarms.core.fleet import Role
from openarms.tools import pm, schedule, threads, worker
from openarms.tools.base import Tool

_ALL: tuple[type[Tool], ...] = (
    pm.Delegate,
    pm.Review,
    pm.Board,
    worker.ShowCard,
    pm.Hold,
    pm.Quarantine,
    pm.Release,
    pm.Reassign,
    pm.Archive,
    schedule.ManageSchedule,
    worker.ReportWork,
    worker.Ask,
    worker.ProposeAction,
    *threads.ALL,
)
TOOLS = {tool.name: tool for tool in _ALL}


def for_role(role: Role) -> list[type[Tool]]:
    return [tool for tool in _ALL if role in tool.roles]
