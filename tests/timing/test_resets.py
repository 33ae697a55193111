from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openarms.timing.resets import reset_time

SEOUL = ZoneInfo("Asia/Seoul")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=SEOUL).timestamp()


NOW = at("2027-01-04 23:10")  # A Monday.


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5-hour limit reached · resets 3am", "01-05 03:00"),
        ("You've hit your limit · resets 3pm (America/Bogota)", "01-05 05:00"),
        ("resets 6pm (Etc/GMT+8)", "01-05 11:00"),
        ("resets 3pm (Nowhere/Known)", "01-05 15:00"),
        ("resets Jan 7, 3pm", "01-07 15:00"),
        ("resets Jan 7 at 4am (Asia/Tokyo)", "01-07 04:00"),
        ("resets Mon 12:00am", "01-11 00:00"),
        ("resets Feb 1", "02-01 00:00"),
        ("resets 3pm on Jan 7", "01-07 15:00"),
        ("Your limit will reset at Jan 6, 10am.", "01-06 10:00"),
        ("or try again at 3:05\u202fPM.", "01-05 15:05"),
        ("try again at Jan 5th, 2027 9:00 AM.", "01-05 09:00"),
        ("Access resets at 10:57 PM GMT-3.", "01-05 10:57"),
        ("resets at 9:00 PM GMT+5:30", "01-05 00:30"),
        ("resets at midnight Pacific time", "01-05 17:00"),
        ("You will regain access on 2027-02-01 at 00:00 UTC.", "02-01 09:00"),
        ("Retry-After: Tue, 05 Jan 2027 07:28:00 GMT", "01-05 16:28"),
        ('"quotaResetTimeStamp": "2027-01-05T01:00:00Z"', "01-05 10:00"),
        ("[2027-01-04 23:09:58] limit reached, resets\n  \x1b[1m1am\x1b[0m", "01-05 01:00"),
        ("resets 1am\n2027-01-04 23:09:58 INFO idle", "01-05 01:00"),
        ("retry in 2s; the quota resets at 1am", "01-05 01:00"),
        ("Claude AI usage limit reached|1799075400", "01-05 00:10"),
        ('{"resets_at": 1799075400, "plan_type": "plus"}', "01-05 00:10"),
        ('{\\"resetsAt\\":1799075400000}', "01-05 00:10"),
        ("1799075400", "01-05 00:10"),
        ("resets 11:05pm", "01-04 23:05"),
        ("resets 11:04pm", "01-05 23:04"),
        ("resets Jan 3, 3pm", "01-03 15:00"),
        ("try again at Jan 1st, 2027 9:00 AM", "01-01 09:00"),
    ],
)
def test_a_time(text, expected):
    assert reset_time(text, NOW, SEOUL) == at(f"2027-{expected}")


@pytest.mark.parametrize(
    "text",
    [
        "resets 12:30am (Asia/Seoul)",
        "00:30 Asia/Seoul",
        "00:30 asia/seoul",
        "00:30 KST",
        "00:30 Seoul time",
        "00:30 Korea Standard Time",
        "until 15:30 UTC",
        "10:30",
        "at 10:30 local time",
        "2027-01-05T00:30:00+09:00",
    ],
)
def test_a_named_zone_wins_over_the_default(text):
    assert reset_time(text, NOW, ZoneInfo("America/New_York")) == at("2027-01-05 00:30")


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("00:30", "2027-01-04 23:10", "2027-01-05 00:30"),
        ("23:59", "2027-01-05 00:02", "2027-01-04 23:59"),
        ("resets Jan 2, 9am", "2026-12-30 12:00", "2027-01-02 09:00"),
        ("resets Dec 31, 9am", "2027-01-01 12:00", "2026-12-31 09:00"),
    ],
)
def test_across_midnight_and_new_year(text, now, expected):
    assert reset_time(text, at(now), SEOUL) == at(expected)


def test_an_ambiguous_abbreviation_means_the_default_zone_if_it_can():
    assert reset_time("23:30 CST", NOW, ZoneInfo("Asia/Shanghai")) == at("2027-01-05 00:30")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("try again in 2 days 3 hours 4\nminutes.", 183840),
        ("try again in less than a minute", 60),
        ("Your quota will reset after 1h2m3s.", 3723),
        ("Limit: 3 per 1 min. Please try again in 20s.", 20),
        ("Please try again in 250ms.", 0.25),
        ("Please retry in 57.5s.", 57.5),
        ("retry after 30 seconds", 30),
        ('"retryDelay": "17s"', 17),
        ("{'resets_at': None, 'resets_in_seconds': 120}", 120),
        ("Retry-After: 30", 30),
        ("retry-after-ms: 1500", 1.5),
        ("Rate limited. Resets in ~12m 36s. Waiting 60.0s (attempt 2/3)...", 756),
        ("It resets in ~3h.", 10800),
        ("in 35 days", 35 * 86400),
    ],
)
def test_a_wait(text, seconds):
    assert reset_time(text, NOW, SEOUL) == NOW + seconds


@pytest.mark.parametrize(
    "text",
    [
        "",
        "429",
        "5-hour limit reached",
        "Limit: 3 requests per 1 min",
        "The limit resets every 5 hours",
        "2027-01-04 23:09:58 ERROR usage limit reached",
        "23:09 Please try again later.",
        "please try again\n2027-01-04 23:09:58 INFO idle",
        "connection reset after 30s",
        "will not retry after 3 failures",
        "Rate limited. Waiting 60.0s (attempt 2/3)...",
        "resets 25:00",
        "resets Feb 30, 3pm",
        "try again in 36 days",
        "try again in 2 months",
        "resets 9999-12-31 23:59",
        pytest.param("x" * 2000 + " resets 3pm", id="too far in"),
    ],
)
def test_no_reset(text):
    assert reset_time(text, NOW, SEOUL) is None


PIECES = (
    "resets |try again in |until |Feb 29|0001-01-01|9999-12-31|T|00:00|23:59:60|9|pm|h|+99:99|-23:59|(|"
    "Asia/|America/Argentina|../|\x00|\ud800|\u017f|\u0130|\u0131|\u212a|un|ep|st|fr|\u0663| time|mon|,| |\n"
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=8).map("".join) | st.text())
def test_no_text_raises(text):
    found = reset_time(f"resets {text}", NOW, SEOUL)
    assert found is None or found <= NOW + 35 * 86400
