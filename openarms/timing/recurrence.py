"""When a schedule fires: once, at an interval, or by a crontab line."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from openarms.timing.phrases import DAY, MONTH, WEEKDAY, instants, position, read_duration, read_time

_FURTHEST = 3660 * DAY
_MINUTE = timedelta(minutes=1)
# The rarest line that does fire, 29 February on one weekday, waits up to 40 years.
_HORIZON = timedelta(days=41 * 366)
_QUOTES = " \"'`\u2018\u2019“”"
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 7)}
_NAMES = {"month": MONTH, "weekday": WEEKDAY}
_RANGE = re.compile(r"(?:\*|(?P<first>\d{1,4})(?:-(?P<last>\d{1,4})|$))(?:/(?P<step>\d{1,4}))?")


def moment(text: str, now: float, zone: ZoneInfo) -> float:
    """A one-off time, which must be after now."""
    words = _tidy(text).rstrip(".")
    if words.lower().startswith("in "):
        wait = read_duration(words, 3)
        found = wait and (now + wait[0], wait[1])
    else:
        start = 3 if words.lower().startswith(("at ", "on ")) else 0
        found = read_time(words, start, now, zone, earliest=math.nextafter(now, math.inf), needs_clock=True)
    if not found or found[1] != len(words):
        cause = "cannot be read as a time"
    elif found[0] <= now:
        cause = "has already passed"
    elif found[0] > now + _FURTHEST:
        cause = "is more than ten years away"
    else:
        return found[0]
    raise ValueError(
        f"“{words[:80]}” {cause}: it is now {datetime.fromtimestamp(now, zone):%Y-%m-%d %H:%M} in {zone}, "
        "so give a later time as “YYYY-MM-DD HH:MM” (an offset may follow), “09:00”, “9am”, "
        "“tomorrow 09:00” or “in 20m”."
    )


def interval(text: str) -> float:
    """The seconds in “90s”, “every 2h” or “week”."""
    words = _tidy(text).lower().removeprefix("every ")
    if re.fullmatch("second|minute|hour|day|week", words):
        words = f"1 {words}"
    found = read_duration(words)
    if not found or found[1] != len(words) or not 0 < found[0] <= _FURTHEST:
        raise ValueError(
            f"“{_tidy(text)[:80]}” is not an interval: give a length above zero and up to ten years, "
            "such as “90s”, “30m”, “1h30m” or “1 day”."
        )
    return found[0]


def next_interval(anchor: float, seconds: float, now: float) -> float:
    """The first anchor + k * seconds that is after now, with k at least 1."""
    # The division can round either way, so the sums themselves decide.
    k = max(1, math.floor((now - anchor) / seconds))
    return next(at for more in range(3) if (at := anchor + (k + more) * seconds) > now)


def next_cron(expression: str, now: float, zone: ZoneInfo) -> float:
    """The first firing after now, by the rules of Vixie cron."""
    line = re.sub(" ?, ?", ",", _tidy(expression).lower())
    fields = _NICKNAMES.get(line, line).split()
    if len(fields) != len(_FIELDS):
        raise ValueError(
            f"“{line[:80]}” is not a cron expression: give five fields (minute, hour, day, month, weekday), "
            f"such as “0 9 * * 1-5”, or one of {', '.join(_NICKNAMES)}."
        )
    # Only a fixed time is made up for or held back when the clocks change. The rest follow the clock.
    fixed = not (fields[0].startswith("*") or fields[1].startswith("*"))
    local = datetime.fromtimestamp(math.floor(now), zone)
    # In the first pass of a repeated hour, earlier readings of the clock are still to come.
    repeated = timedelta(seconds=instants(local, zone)[-1] - local.timestamp())
    coming: list[float] = []
    for reading in _readings(fields, local.replace(tzinfo=UTC) - repeated):
        wall = reading
        while fixed and _skipped(wall, zone):
            wall += _MINUTE
        if not _skipped(wall, zone):
            times = instants(wall, zone)[: 1 if fixed else 2]
            coming += [at for at in times if at > now]
            if times[0] > now:
                return min(coming)
    raise ValueError(f"“{line[:80]}” never fires: no date in {zone} has that day and time.")


def _tidy(text: str) -> str:
    return " ".join(text.split()).strip(_QUOTES)


def _skipped(wall: datetime, zone: ZoneInfo) -> bool:
    return wall.replace(tzinfo=zone).timestamp() > wall.replace(tzinfo=zone, fold=1).timestamp()


def _readings(fields: list[str], start: datetime) -> Iterator[datetime]:
    """The clock readings that match, labelled UTC so that APScheduler's own DST rules stay out of it."""
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    minutes, hours, days, months, weekdays = map(_values, fields, _FIELDS)
    # APScheduler counts weekdays from Monday.
    weekdays = {(weekday - 1) % 7 for weekday in weekdays}

    def trigger(**dates: set[int]) -> object:
        chosen = {"minute": minutes, "hour": hours, "month": months, **dates}
        lists = {name: ",".join(map(str, values)) for name, values in chosen.items()}
        return CronTrigger(**lists, second=0, timezone=UTC, end_date=start + _HORIZON)

    if fields[2].startswith("*") or fields[4].startswith("*"):
        either = OrTrigger([trigger(day=days, day_of_week=weekdays)])
    else:
        either = OrTrigger([trigger(day=days), trigger(day_of_week=weekdays)])
    wall = either.get_next_fire_time(None, start)
    while wall:
        yield wall
        wall = either.get_next_fire_time(None, wall + _MINUTE)


def _values(field: str, name: str) -> set[int]:
    low, high = _FIELDS[name]
    values: set[int] = set()
    for item in field.split(","):
        numbers = item
        if names := _NAMES.get(name):
            numbers = re.sub(
                rf"\b(?:{names})\b", lambda word: str(position(word[0], _NAMES[name]) + low), item
            )
        span = range(0)
        if found := _RANGE.fullmatch(numbers):
            first, last = int(found["first"] or low), int(found["last"] or found["first"] or high)
            if name == "weekday" and first > last == 0:
                last = 7  # "fri-sun"
            if low <= first <= last <= high and (step := int(found["step"] or 1)):
                span = range(first, last + 1, step)
        if not span:
            raise ValueError(
                f"“{item[:80]}” does not fit the {name} field, which takes {low} to {high} "
                f"as a number, a list, a rising range or a step such as “*/2” or “{low}-{high}/2”."
            )
        values.update(span)
    return values
