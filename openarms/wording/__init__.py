"""Everything that OpenArms says to a person, in their language. The phrases are in one file per language."""

import time
import tomllib
from collections.abc import Callable, Mapping
from datetime import datetime
from importlib.resources import files
from zoneinfo import ZoneInfo

from openarms.core.model import Lane
from openarms.core.notices import Button, Notice, Verb
from openarms.core.standing import Standing

# Characters of somebody else's words on a card or in a notice. The log has them whole.
EXCERPT = 400


class Wording:
    def __init__(
        self,
        language: str,
        zone: ZoneInfo | None = None,
        clock: Callable[[], float] = time.time,
        *,
        typed_decisions: bool = False,
    ) -> None:
        # Taps do not reach OpenArms, so a button's words have to be sent as a reply.
        self.typed_decisions = typed_decisions
        self.phrases = tomllib.loads(files(__name__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
        self.zone = zone or ZoneInfo("UTC")
        self.clock = clock

    def say(self, group: str, name: str, /, **values: object) -> str:
        phrase: str = self.phrases[group][name]
        return phrase.format(**values).strip()

    def fill(self, group: str, name: str, values: Mapping[str, str], limit: int = EXCERPT) -> str:
        """For values from the reducer, which gives a `time` and a `duration` in seconds."""
        shown = {key: excerpt(value, limit) for key, value in values.items()}
        # What a tap decides on is shown whole.
        if "whole" in values:
            shown["whole"] = values["whole"]
        if "time" in values:
            shown["time"] = self.moment(float(values["time"]))
        if "duration" in values:
            shown["duration"] = self.duration(float(values["duration"]))
        return self.say(group, name, **shown)

    def lane(self, lane: Lane) -> str:
        return self.say("lane", lane)

    def notice(self, notice: Notice, values: Mapping[str, str]) -> str:
        return self.fill("notice", notice, values)

    def next_move(self, standing: Standing, limit: int = EXCERPT) -> str:
        """A card's last line."""
        return self.say("card", "next", move=self.fill("next", standing.wait, standing.values, limit))

    def button(self, button: Button) -> str:
        if button.verb is Verb.KEY:
            return self.say("key", button.subject.partition(".")[2])
        group = "seat_button" if button.seat else "button"
        return self.say(
            group, button.verb, seat=button.seat, number=button.subject, label=excerpt(button.label, 60)
        )

    def moment(self, moment: float, *, dated: bool = False) -> str:
        """The time of day alone, where that can only mean the coming one."""
        near = not dated and -60 <= moment - self.clock() < 23 * 3600
        at = datetime.fromtimestamp(moment, self.zone)
        return self.say("time", "clock" if near else "date", at=at)

    def duration(self, seconds: float) -> str:
        for unit, size, least in (("days", 86400, 2), ("hours", 3600, 2), ("minutes", 60, 1)):
            if seconds >= size * least:
                return self.say("time", unit, count=int(seconds // size))
        return self.say("time", "seconds", count=max(0, round(seconds)))


def excerpt(text: str, limit: int = EXCERPT) -> str:
    """One line, so that it cannot pass for another line of the card."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit and len(text) <= limit * 8 else f"{line[: limit - 1]}…"
