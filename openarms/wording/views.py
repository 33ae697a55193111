"""The answers to /board, /why and /schedules, and the daily digest."""

from collections.abc import Sequence

from openarms.core import schedules, standing
from openarms.core.card import Card
from openarms.core.card_events import CardChanged, Change
from openarms.core.model import Lane, Schedule
from openarms.core.state import State
from openarms.wording import Wording, excerpt, status

_SHOWN = 10
_STORY_LINES = 40
_DAY = 86400


def board(wording: Wording, state: State) -> str:
    lanes: dict[Lane, list[Card]] = {lane: [] for lane in Lane if lane is not Lane.ARCHIVE}
    for card in state.cards:
        lanes.get(card.lane, []).append(card)
    lanes[Lane.DONE].sort(key=lambda card: -card.since)
    return "\n".join(
        _listing(wording, f"{wording.lane(lane)} ({len(cards)})", cards) for lane, cards in lanes.items()
    )


def _listing(wording: Wording, heading: str, cards: Sequence[Card]) -> str:
    lines = [heading]
    for card in cards[:_SHOWN]:
        mark = [wording.say("board", "quarantined" if card.quarantine else "held")] if card.pause else []
        notes = ", ".join([*([card.seat] if card.seat and card.open else []), *mark])
        lines.append(f"• {excerpt(card.title, 60)}" + (f" ({notes})" if notes else ""))
    if len(cards) > _SHOWN:
        lines.append(wording.say("status", "more", count=len(cards) - _SHOWN))
    return "\n".join(lines)


def story(
    wording: Wording,
    state: State,
    card: Card,
    changes: Sequence[tuple[float, CardChanged]],
    *,
    whole: bool = False,
) -> str:
    lines = [f"{wording.moment(at, dated=True)}  {_sentence(wording, change)}" for at, change in changes]
    if not whole and len(lines) > _STORY_LINES:
        left_out = wording.say("story", "left_out", count=len(lines) - _STORY_LINES)
        lines = [lines[0], left_out, *lines[1 - _STORY_LINES :]]
    if card.open:
        lines.append(wording.next_move(standing.of(state, card, standing.seat_troubles(state))))
    return "\n".join([card.title, *lines])


def _sentence(wording: Wording, change: CardChanged) -> str:
    name = f"paused_{change.cause}" if change.change is Change.PAUSED else change.change
    sentence = wording.say(
        "story", name, by=wording.say("actor", change.by), seat=change.seat, round=change.round
    )
    return f"{sentence}: {excerpt(change.detail, 160)}" if change.detail.strip() else f"{sentence}."


def schedule_list(wording: Wording, state: State) -> str:
    lines = [_schedule(wording, schedule) for schedule in schedules.listed(state)]
    lines = lines or [wording.say("schedule", "none")]
    if (digest := state.schedules.get(schedules.DIGEST)) and digest.due:
        lines.append(wording.say("schedule", "digest", time=wording.moment(digest.due, dated=True)))
    return "\n".join([*lines, wording.say("schedule", "zone", zone=wording.zone.key)])


def _schedule(wording: Wording, schedule: Schedule) -> str:
    if schedule.every:
        rule = wording.say("schedule", "every", duration=_exact(wording, schedule.every))
    else:
        rule = wording.say("schedule", "cron" if schedule.cron else "once", cron=schedule.cron)
    if schedule.paused or schedule.due is None:
        when = wording.say("schedule", "paused" if schedule.paused else "firing")
    else:
        when = wording.say("schedule", "next", time=wording.moment(schedule.due, dated=True))
    return f"{schedule.id}. {excerpt(schedule.title, 60)} ({rule}): {when}"


def _exact(wording: Wording, seconds: float) -> str:
    units = (("days", _DAY), ("hours", 3600), ("minutes", 60))
    unit, size = next(((u, s) for u, s in units if seconds % s == 0 and seconds > s), ("seconds", 1))
    return wording.say("time", unit, count=round(seconds / size))


def digest(wording: Wording, state: State) -> str:
    done = [card for card in state.cards if card.finished_at and wording.clock() - card.finished_at <= _DAY]
    finished = _listing(wording, wording.say("digest", "done", count=len(done)), done)
    return "\n\n".join([finished, status.text(wording, status.items(wording, state, with_turns=False))])
