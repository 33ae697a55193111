"""What waits for the owner, what is stuck and what is moving. It is made from the state alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from openarms.core import standing
from openarms.core.model import Actor, RunKind, RunStatus
from openarms.core.standing import Section, Wait
from openarms.core.state import State
from openarms.wording import Wording, excerpt

# In each section.
SHOWN = 8
_TITLE, _DETAIL = 50, 60
_IN_LINE = (Wait.DEPENDENCY, Wait.ANY_WORKER, Wait.OWN_WORKER)


@dataclass(frozen=True, slots=True)
class Item:
    section: Section
    title: str
    # What happens next, in plain words.
    move: str
    mover: Actor
    since: float | None = None
    card: int | None = None


def items(wording: Wording, state: State, *, with_turns: bool = True) -> list[Item]:
    """`with_turns` adds the conversations under way, which change too often for the pinned summary."""
    troubles = standing.seat_troubles(state)
    standings = [(card, standing.of(state, card, troubles)) for card in state.cards.open()]

    def item(title: str, at: standing.Standing, since: float | None = None, card: int | None = None) -> Item:
        move = wording.fill("next", at.wait, at.values, _DETAIL)
        return Item(at.wait.section, title, move, at.wait.mover, since, card)

    # A worker's trouble is told with its cards, if it has any.
    told = [at for _, at in standings]
    listed = [
        item(seat, at) for seat, at in troubles.items() if seat == state.fleet.pm.name or at not in told
    ]
    listed += _messages(wording, state, troubles, with_turns)
    standings.sort(key=lambda pair: pair[1].wait in _IN_LINE)
    return listed + [item(card.title, at, card.since, int(card.id)) for card, at in standings]


def _messages(
    wording: Wording, state: State, troubles: dict[str, standing.Standing], with_turns: bool
) -> Iterator[Item]:
    def topic(session_id: str) -> str:
        if (place := state.sessions[session_id].place) and place.chat > 0:
            return wording.say("status", "private")
        return state.sessions[session_id].title or wording.say("status", "general")

    runs = [run for run in state.runs if run.kind not in (RunKind.WORK, RunKind.NOTE) and not run.card]
    for session in dict.fromkeys(run.asked_in for run in runs if run.status is RunStatus.WAITING_HUMAN):
        yield Item(Section.WAITING_FOR_YOU, topic(session), wording.say("status", "old_message"), Actor.OWNER)
    waiting = Counter((run.asked_in, run.seat) for run in runs if run.status is not RunStatus.WAITING_HUMAN)
    for (session, name), count in waiting.items():
        seat = state.seats[name]
        mover = Actor.PM if name == state.fleet.pm.name else Actor.WORKER
        run = state.run_in(seat)
        if name in troubles:
            yield Item(
                Section.STUCK, topic(session), wording.say("status", "waits", count=count, seat=name), mover
            )
        elif with_turns and seat.turn and run and run.asked_in == session:
            move = wording.say("status", "answering", seat=name)
            yield Item(Section.MOVING, topic(session), move, mover, seat.turn.since)
        elif with_turns:
            yield Item(
                Section.MOVING, topic(session), wording.say("status", "waits", count=count, seat=name), mover
            )


def text(wording: Wording, listed: list[Item], *, timed: bool = True, shown: int | None = SHOWN) -> str:
    lines = []
    for section in Section:
        if not (within := [item for item in listed if item.section is section]):
            continue
        lines.append(wording.say("status", section))
        for item in within[:shown]:
            seconds = wording.clock() - item.since if timed and item.since else 0
            age = f" ({wording.duration(seconds)})" if seconds >= 60 else ""
            lines.append(f"• {excerpt(item.title, _TITLE)}: {item.move}{age}")
        if shown and len(within) > shown:
            lines.append(wording.say("status", "more", count=len(within) - shown))
    return "\n".join(lines) or wording.say("status", "nothing")
