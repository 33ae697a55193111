"""Durations and times as English text has them. Every repeat is bounded, so one reading costs little."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

DAY = 86400
# Not from `calendar`, whose names follow the locale.
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
WEEKDAY = "sun(?:day)?|mon(?:day)?|tues?(?:day)?|wed(?:nesday)?|thu(?:rs)?(?:day)?|fri(?:day)?|sat(?:urday)?"

_UNITS = {
    "w|wks?|weeks?": 7 * DAY,
    "d|days?": DAY,
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms|milliseconds?": 0.001,
}
_DURATION = re.compile(
    "".join(
        rf"(?:(?:,?\s(?:and\s)?)?(\d{{1,9}}(?:\.\d{{1,20}})?|an?(?=\s))\s?(?:{unit})(?![a-z]))?"
        for unit in _UNITS
    ),
    re.IGNORECASE,
)
_PART = re.compile(
    rf"""(?:(?<=\d)T|,?\s(?:at\s|(?P<on>on)\s)?)?(?:
        (?P<date>(?P<iso>\d{{4}}-\d\d-\d\d)
          | (?P<relative>today|tomorrow)\b
          | (?:(?P<day_first>\d\d?)(?:st|nd|rd|th)?\s)?(?P<month>{MONTH})\b
            (?(day_first)|\.?\s(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:))(?:,?\s(?P<year>20\d\d)\b)?)
      | (?P<weekday>{WEEKDAY})\b
      | (?P<clock>(?P<word>noon|midnight)\b
          | (?P<hour>\d\d?)(?=:\d\d|\s?[ap]\.?m\b)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d{{1,9}})?))?)?
            (?!\d)(?:\s?(?P<half>[ap])\.?m\b\.?)?))""",
    re.IGNORECASE | re.VERBOSE,
)

# An abbreviation stands for its region, since people write PST in July too.
_REGIONS = {
    "UTC": "utc gmt z",
    "Asia/Seoul": "kst korea korean",
    "Asia/Tokyo": "jst japan",
    "Asia/Shanghai": "china beijing hkt sgt",
    "Asia/Kolkata": "ist india",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
    "Europe/London": "bst uk",
    "Europe/Berlin": "cet cest central_european",
    "Europe/Athens": "eet eest eastern_european",
    "Europe/Moscow": "msk",
    "America/Sao_Paulo": "brt",
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cst cdt central",
    "America/Denver": "mt mst mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
}
ZONE_ALIASES = {alias: key for key, aliases in _REGIONS.items() for alias in aliases.split()}
_AREAS = ("Asia", "Europe", "America", "Australia", "Africa", "Pacific", "Atlantic", "Indian")
_ZONE = re.compile(
    rf"""\s?(?:in\s)?[(\[]?(?:
        (?:utc|gmt|(?=[+-]\d\d))(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?
      | (?P<key>[a-z]{{2,12}}(?:/[\w+-]{{1,30}}){{1,2}})
      | (?P<place>[a-z]{{2,15}}(?:\s[a-z]{{2,15}})??)(?:\s(?:standard|daylight))?\stime
      | (?P<alias>{"|".join(ZONE_ALIASES)}))\b[)\]]?""",
    re.IGNORECASE | re.VERBOSE,
)


def position(name: str, names: str) -> int:
    """Where a name stands in MONTH or WEEKDAY, counting from 0."""
    return [pattern[:3] for pattern in names.split("|")].index(name[:3].lower())


def read_duration(text: str, start: int = 0) -> tuple[float, int] | None:
    """The seconds that are written at `start`, and where they end."""
    found = _DURATION.match(text, start)
    if not found or not found[0]:
        return None
    counts = [float(count) if count[0].isdigit() else 1 for count in found.groups("0")]
    return sum(count * size for count, size in zip(counts, _UNITS.values(), strict=True)), found.end()


def read_time(
    text: str, start: int, now: float, zone: tzinfo, *, earliest: float, needs_clock: bool = False
) -> tuple[float, int] | None:
    """The time that is written at `start`, and where it ends. With no date, it is not before `earliest`."""
    parts: dict[str, str] = {}
    end = start
    while found := _PART.match(text, end):
        new = {name: value.lower() for name, value in found.groupdict().items() if value}
        # An ISO date that follows a clock time is the stamp of the next log line.
        if new.keys() & parts.keys() or ("clock" in parts and "iso" in new and "on" not in new):
            break
        parts, end = parts | new, found.end()
        if "clock" in new and (named := _ZONE.match(text, end)) and (known := _zone(named, now, zone)):
            zone, end = known, named.end()
    if "clock" not in parts and (needs_clock or "date" not in parts):
        return None
    try:
        days = _days(parts, datetime.fromtimestamp(now, zone).date())
        times = [at for day in days for at in instants(datetime.combine(day, _clock(parts)), zone)]
    except (ValueError, OverflowError):
        return None
    return next((at for at in times if at >= earliest), times[-1]), end


def read_clock(text: str) -> time:
    """A time of day, with no date or zone. Raises ValueError."""
    if not ((found := _PART.fullmatch(text.strip())) and found["clock"]):
        raise ValueError('it is a time of day, such as "08:30"')
    return _clock({name: value.lower() for name, value in found.groupdict().items() if value})


def instants(wall: datetime, zone: tzinfo) -> list[float]:
    """When the zone's clocks show this: twice in a repeated hour. A skipped time moves on with them."""
    first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return [first, second] if second > first else [first]


def _clock(parts: dict[str, str]) -> time:
    hour = 12 if parts.get("word") == "noon" else int(parts.get("hour", 0))
    if "half" in parts and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    second, micro = divmod(int(float(parts.get("second", 0)) * 1e6), 10**6)
    return time(hour, int(parts.get("minute", 0)), second, micro)


def _days(parts: dict[str, str], today: date) -> list[date]:
    if "iso" in parts:
        return [date.fromisoformat(parts["iso"])]
    if "relative" in parts:
        return [today + timedelta(parts["relative"] == "tomorrow")]
    if "month" in parts:
        month, day = position(parts["month"], MONTH) + 1, int(parts.get("day") or parts["day_first"])
        # With no year, a date of the last few weeks is stale, and does not mean next year's.
        since = today - timedelta(35)
        year = since.year + ((month, day) < (since.month, since.day))
        return [date(int(parts.get("year", year)), month, day)]
    days = [today + timedelta(ahead) for ahead in range(-1, 8)]
    if "weekday" in parts:
        return [day for day in days if day.isoweekday() % 7 == position(parts["weekday"], WEEKDAY)]
    return days


def _zone(named: re.Match[str], now: float, home: tzinfo) -> tzinfo | None:
    if named["sign"]:
        offset = timedelta(hours=int(named["hours"]), minutes=int(named["minutes"] or 0))
        return timezone(-offset if named["sign"] == "-" else offset) if offset.days == 0 else None
    name = re.sub(r"\s", "_", named["key"] or named["place"] or named["alias"])
    # CST and IST each name several zones, and the one at home is the likeliest.
    if name.upper() in ("LOCAL", datetime.fromtimestamp(now, home).tzname()) and name.upper() != "GMT":
        return home
    keys = [name, name.title()] if named["key"] else [f"{area}/{name.title()}" for area in _AREAS]
    for key in [ZONE_ALIASES[name.lower()]] if name.lower() in ZONE_ALIASES else keys:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(key)
    return None
