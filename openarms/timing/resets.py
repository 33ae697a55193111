"""When a usage limit ends, from what an agent's CLI or a model's API said."""

import re
from zoneinfo import ZoneInfo

from openarms.timing.phrases import DAY, read_duration, read_time

_READ = 2000
_FURTHEST = 35 * DAY
# Clocks differ and messages lag, so a time that has only just passed does not mean tomorrow's.
_GRACE = 300

_LINK = (
    r"(?P<link>(?:[\s_\-\"'\\:=~|(*`]|at|in|on|after|for|about|around|approximately|less\sthan"
    r"|delay|time(?:stamp)?|seconds|ms){0,20})"
)
# A time counts only right after one of these. The first row wins, since a retry may be a mere backoff.
_CUES = [
    re.compile(f"(?:{cue}){_LINK}", re.IGNORECASE)
    for cue in (
        r"(?<!connection\s)(?<!last\s)reset(?:s|ting)?|regain\saccess|limit\sreached(?=\|)",
        r"try\sagain|retry|\b(?:until|till|wait|available(?:\sagain)?|(?:resume|renew|lift)s?|ends)\b"
        r"|\bback(?=\s(?:at|in|on)\s)",
    )
]
_OPENING = re.compile(r"(?:(?:at|in|on|after)\s)?~?", re.IGNORECASE)
_EPOCH = re.compile(r"(\d{10}(?:\.\d{1,9})?|\d{13})(?!\w)")
_COUNT = re.compile(r"\d{1,9}(?:\.\d{1,9})?(?![\w:-])")
_COUNT_KEY = re.compile(r"(?:after|in|seconds|(?P<ms>ms))[\"'\\\s]*[:=]", re.IGNORECASE)
_LOG_LINE = re.compile(r"(?<=\n)(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,30}m")


def reset_time(text: str, now: float, zone: ZoneInfo) -> float | None:
    """None if the text does not say, or says over 35 days. A stale time is returned as it is."""
    text = _COLOUR.sub("", text[:_READ])
    text = re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", text).strip(" \n\"'`.")
    at = _bare(text, now, zone)
    if at is None:
        at = _cued(text, now, zone)
    return at if at is not None and at - now <= _FURTHEST else None


def _bare(text: str, now: float, zone: ZoneInfo) -> float | None:
    opening = _OPENING.match(text)
    found = _value(text, opening.end() if opening else 0, now, zone)
    # With words after it and no cue before it, a time is a log's stamp.
    return found[0] if found and found[1] == len(text) else None


def _cued(text: str, now: float, zone: ZoneInfo) -> float | None:
    for cue in (cue for pattern in _CUES for cue in pattern.finditer(text)):
        if cue["link"].isspace() and _LOG_LINE.match(text, cue.end()):
            continue
        if found := _value(text, cue.end(), now, zone):
            return found[0]
        # A number with no unit is a wait only as a key's value, unlike "retry after 3 failures".
        if (key := _COUNT_KEY.search(cue["link"])) and (count := _COUNT.match(text, cue.end())):
            return now + float(count[0]) / (1000 if key["ms"] else 1)
    return None


def _value(text: str, start: int, now: float, zone: ZoneInfo) -> tuple[float, int] | None:
    if epoch := _EPOCH.match(text, start):
        number = float(epoch[0])
        return number / 1000 if number > 1e10 else number, epoch.end()
    if wait := read_duration(text, start):
        return now + wait[0], wait[1]
    return read_time(text, start, now, zone, earliest=now - _GRACE)
