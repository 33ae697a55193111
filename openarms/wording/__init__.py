"""Everything that OpenArms says to a person, in their language. The phrases are in one file per language."""

import tomllib
from importlib.resources import files

from openarms.core.actions import Notice
from openarms.core.model import Card, CheckResult, Lane, Stage

# Characters of somebody else's words on a card or in a notice. The log has them whole.
_EXCERPT = 400


class Wording:
    def __init__(self, language: str) -> None:
        self.phrases = tomllib.loads(files(__name__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))

    def say(self, group: str, name: str, /, **values: object) -> str:
        phrase: str = self.phrases[group][name]
        return phrase.format(**values).strip()

    def lane(self, lane: Lane) -> str:
        return self.say("lane", lane)

    def notice(self, notice: Notice, values: dict[str, str]) -> str:
        return self.say("notice", notice, **{name: _excerpt(value) for name, value in values.items()})

    def card(self, card: Card) -> str:
        """What the worker says and what OpenArms saw are always on lines of their own."""
        lines = [card.title]
        if card.rounds:
            round = card.round
            lines.append(self.say("card", "round", seat=card.seat, number=len(card.rounds)))
            if round.report:
                lines.append(self.say("card", "says", text=_excerpt(round.report.summary)))
                if round.report.blocked:
                    lines.append(self.say("card", "blocked", text=_excerpt(round.report.blocked)))
            if round.mishap:
                lines.append(self.say("card", "mishap"))
            if round.results:
                results = ", ".join(self._result(result) for result in round.results)
                lines.append(self.say("card", "checked", results=results))
            elif round.results is not None:
                lines.append(self.say("card", "unchecked"))
            if card.held or card.stage is Stage.SENT_BACK:
                lines.append(self.say("card", round.verdict or "", text=_excerpt(round.reason)))
        if card.open:
            lines.append(self.say("next", "held" if card.held else card.stage, seat=card.seat))
        return "\n".join(lines)

    def _result(self, result: CheckResult) -> str:
        outcome = "passed" if result.passed else "timed_out" if result.exit_code is None else "failed"
        return self.say("card", outcome, name=result.check.name)


def _excerpt(text: str) -> str:
    """One line, so that it cannot pass for another line of the card."""
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT else f"{line[: _EXCERPT - 1]}…"
