import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openarms.timing.recurrence import interval, moment, next_cron, next_interval

SEOUL, NEW_YORK = ZoneInfo("Asia/Seoul"), ZoneInfo("America/New_York")


def at(text, zone=SEOUL):
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or zone).timestamp()


NOW = at("2027-01-04 23:10")  # A Monday.


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-01-05 09:00", "2027-01-05 09:00"),
        ("2027-01-05T09:00:00+09:00", "2027-01-05 09:00"),
        ("2027-01-05T09:00:00.500Z", "2027-01-05 18:00:00.5"),
        ("2027-01-05 09:00 -0500", "2027-01-05 23:00"),
        ("09:00", "2027-01-05 09:00"),
        ("23:30", "2027-01-04 23:30"),
        ("23:10", "2027-01-05 23:10"),
        ("9am", "2027-01-05 09:00"),
        (' "at 12 P.M." ', "2027-01-05 12:00"),
        ("12am", "2027-01-05 00:00"),
        ("9am New York time", "2027-01-05 23:00"),
        ("tomorrow 23:30", "2027-01-05 23:30"),
        ("Tomorrow at noon", "2027-01-05 12:00"),
        ("11:30pm tomorrow", "2027-01-05 23:30"),
        ("monday 9am", "2027-01-11 09:00"),
        ("Sep 1 9am", "2027-09-01 09:00"),
        ("in 20m", "2027-01-04 23:30"),
        ("in 2 hours", "2027-01-05 01:10"),
        ("in an hour and 5 minutes", "2027-01-05 00:15"),
    ],
)
def test_a_moment(text, expected):
    assert moment(text, NOW, SEOUL) == at(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(text, "already passed") for text in ("2027-01-04 23:10", "today 9am", "Jan 3 9am", "in 0m")]
    + [(text, "ten years") for text in ("9999-12-31 23:59", "in 999999999 weeks")]
    + [
        (text, "cannot be read")
        for text in ("", "soon", "9", "25:00", "2027-02-30 09:00", "2027-01-05", "in -5m", "9am Mars/Base")
    ],
)
def test_a_refused_moment_names_the_cause_the_forms_and_the_time(text, cause):
    with pytest.raises(ValueError, match=f"{cause}.*2027-01-04 23:10 in Asia/Seoul.*tomorrow 09:00"):
        moment(text, NOW, SEOUL)


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("tomorrow 09:00", "2027-03-13 09:00", "2027-03-14 09:00-04:00"),
        ("02:30", "2027-03-14 01:00", "2027-03-14 03:30-04:00"),
        ("01:30", "2027-11-07 01:10-05:00", "2027-11-07 01:30-05:00"),
    ],
)
def test_a_moment_when_the_clocks_change(text, now, expected):
    assert moment(text, at(now, NEW_YORK), NEW_YORK) == at(expected)


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "90s": 90,
        "30m": 1800,
        "2 hours": 7200,
        "1h30m": 5400,
        "1.5h": 5400,
        "1 day": 86400,
        " Every  2H": 7200,
        "week": 604800,
    }.items(),
)
def test_an_interval(text, seconds):
    assert interval(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "0s", "-5m", "30", "1h30", "2 months", "nan s", "9999d", "9" * 400 + "s"]
)
def test_a_bad_interval(text):
    with pytest.raises(ValueError, match="is not an interval"):
        interval(text)


@pytest.mark.parametrize(("now", "expected"), [(0, 160), (100, 160), (159.9, 160), (160, 220), (6101, 6160)])
def test_an_interval_keeps_to_its_anchor(now, expected):
    assert next_interval(100, 60, now) == expected


def test_rounding_neither_repeats_nor_skips_a_firing():
    now = anchor = NOW + 0.123
    for k in range(1, 2000):
        now = next_interval(anchor, 60.1, now)
        assert now == anchor + k * 60.1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("* * * * *", "2027-01-04 23:11"),
        ("10 23 * * *", "2027-01-05 23:10"),
        ("0 9 * * 0", "2027-01-10 09:00"),
        ("0 9 * * 7", "2027-01-10 09:00"),
        ("0 9 * * 5-7", "2027-01-08 09:00"),
        ("0 9 * * Fri-SUN", "2027-01-08 09:00"),
        ("0 9 * * sun-thu", "2027-01-05 09:00"),
        ("0 9 * * 0-6/2", "2027-01-05 09:00"),
        (' "0  9 * * mon, wednesday" \n', "2027-01-06 09:00"),
        ("0 9 13 * fri", "2027-01-08 09:00"),
        ("0 9 */2 * fri", "2027-01-15 09:00"),
        ("0 0 30 2 mon", "2027-02-01 00:00"),
        ("0 0 1 Mar-dec/3 *", "2027-03-01 00:00"),
        ("0 0 29 2 */7", "2032-02-29 00:00"),
        ("@hourly", "2027-01-05 00:00"),
        ("@Daily", "2027-01-05 00:00"),
        ("@midnight", "2027-01-05 00:00"),
        ("@weekly", "2027-01-10 00:00"),
        ("@monthly", "2027-02-01 00:00"),
        ("@yearly", "2028-01-01 00:00"),
        ("@annually", "2028-01-01 00:00"),
    ],
)
def test_a_cron_line(line, expected):
    assert next_cron(line, NOW, SEOUL) == at(expected)


@pytest.mark.parametrize(
    ("line", "now", "firings"),
    [
        ("30 1 * * *", "2027-11-07 00:00", ["11-07 01:30-04:00", "11-08 01:30-05:00"]),
        ("30 * * * *", "2027-11-07 01:00", ["11-07 01:30-04:00", "11-07 01:30-05:00", "11-07 02:30-05:00"]),
        ("30 2 * * *", "2027-03-14 00:00", ["03-14 03:00-04:00", "03-15 02:30-04:00"]),
        ("30 * * * *", "2027-03-14 01:00", ["03-14 01:30-05:00", "03-14 03:30-04:00"]),
    ],
)
def test_a_cron_line_when_the_clocks_change(line, now, firings):
    now = at(now, NEW_YORK)
    for firing in firings:
        now = next_cron(line, now, NEW_YORK)
        assert now == at(f"2027-{firing}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [(line, "five fields") for line in ("", "* * * *", "0 0 9 * * *", "@reboot")]
    + [(f"{item} * * * *", "minute field") for item in ("60", "*/0", "5/10", "9-3", "1,,2", "-1", "mon")]
    + [("0 0 0 * *", "day field"), ("0 0 L * *", "day field"), ("0 0 * * 8", "weekday field")]
    + [(line, "never fires") for line in ("0 0 30 2 *", "* * 31 4,6 *", "*/20 2 8-14 3 */7")],
)
def test_a_bad_cron_line(line, cause):
    with pytest.raises(ValueError, match=cause):
        next_cron(line, NOW, NEW_YORK)


@st.composite
def cron_field(draw, low, high, names=""):
    """A field's text with the values that it stands for, so that the matcher needs no parser."""

    def spell(number):
        return draw(st.sampled_from([str(number), *names.split()[number - low : number - low + 1]]))

    texts, values = [], set()
    for kind in draw(st.lists(st.sampled_from(["one", "range", "star"]), min_size=1, max_size=2)):
        first, last = sorted(draw(st.tuples(st.integers(low, high), st.integers(low, high))))
        step = draw(st.sampled_from([1, 1, 2, 3, 7]))
        text = f"{spell(first)}-{spell(last)}"
        if kind == "one":
            text, last, step = spell(first), first, 1
        elif kind == "star":
            text, first, last = "*", low, high
        texts.append(text if step == 1 else f"{text}/{step}")
        values |= {value for value in range(first, last + 1) if (value - first) % step == 0}
    return ",".join(texts), values


def brute_force(fields, now, zone, minutes):
    """Wakes each minute, as the cron daemon does."""
    stars = [text.startswith("*") for text, _ in fields]
    minute, hour, day, month, weekday = (values for _, values in fields)

    def matches(wall):
        days = wall.day in day, any(wall.isoweekday() % 7 == value % 7 for value in weekday)
        today = all(days) if stars[2] or stars[4] else any(days)
        return today and wall.minute in minute and wall.hour in hour and wall.month in month

    start = int(now) // 60 * 60 - 7200
    handled = datetime.fromtimestamp(start - 60, zone).replace(tzinfo=None)
    for tick in range(start, start + 7200 + minutes * 60, 60):
        wall, new = datetime.fromtimestamp(tick, zone).replace(tzinfo=None), []
        while handled < wall:
            handled += timedelta(minutes=1)
            new.append(handled)
        if tick > now and any(map(matches, [wall] if stars[0] or stars[1] else new)):
            return tick
    return None


ANY = st.just(("*", set(range(60))))
PLACES = [
    ("Asia/Seoul", "2028-02-28 12:00"),
    ("Asia/Seoul", "2027-12-31 23:00"),
    ("America/New_York", "2027-03-14 02:00"),
    ("America/New_York", "2027-11-07 01:30"),
    ("Australia/Lord_Howe", "2027-04-04 01:45"),
    ("Australia/Lord_Howe", "2027-10-03 02:00"),
    ("America/Havana", "2027-03-14 00:00"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.tuples(
        cron_field(0, 59),
        cron_field(0, 3).filter(lambda field: "*" not in field[0]) | cron_field(0, 23),
        ANY | cron_field(1, 31),
        ANY | cron_field(1, 12, "jan FEB Mar apr may jun jul aug sep oct nov dec"),
        ANY | cron_field(0, 7, "sun MON Tue wed thu fri sat"),
    ),
    st.sampled_from(PLACES),
    st.integers(-240, 240),
)
def test_cron_agrees_with_a_matcher_that_tries_every_minute(fields, place, half_minutes):
    zone, minutes = ZoneInfo(place[0]), 8 * 1440
    now = at(place[1], zone) + half_minutes * 30
    expected = brute_force(fields, now, zone, minutes)
    try:
        found = next_cron(" ".join(text for text, _ in fields), now, zone)
    except ValueError as error:
        if "never fires" not in str(error):
            raise
        found = None
    assert (found if found and found < now // 60 * 60 + minutes * 60 else None) == expected


def test_importing_the_module_leaves_apscheduler_unloaded():
    code = "import sys, openarms.timing.recurrence; sys.exit('apscheduler' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
