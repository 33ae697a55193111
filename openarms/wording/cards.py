"""A card's message. What the worker says and what OpenArms saw are always on lines of their own."""

from collections.abc import Iterator, Sequence

from openarms.core.card import Card, CheckResult, Doubt, Evidence, Round, Stage, Verdict
from openarms.core.lengths import units
from openarms.core.model import Actor, Cause
from openarms.core.standing import Standing
from openarms.wording import EXCERPT, Wording, excerpt

# In UTF-16 units, with room for a line above it.
_MAX_TEXT = 3800
_NAMES_SHOWN = 5


def text(wording: Wording, card: Card, standing: Standing | None) -> str:
    """`standing` is None for a card that is finished."""
    for limit in (EXCERPT, 100, 20):
        whole = "\n".join(_Writer(wording, card, limit).lines(standing))
        if units(whole) <= _MAX_TEXT:
            break
    return whole


class _Writer:
    def __init__(self, wording: Wording, card: Card, limit: int) -> None:
        self._wording = wording
        self._card = card
        self._limit = limit

    def lines(self, standing: Standing | None) -> Iterator[str]:
        card = self._card
        yield card.title
        if card.rounds:
            yield from self._round(card.round)
        if card.open and card.proposed_checks:
            # Whole, since the owner's tap runs exactly this.
            yield self._say("proposed_checks")
            yield from (f"$ {check.command}" for check in card.proposed_checks)
        if unheard := [note.text for note in card.notes if note.by is Actor.OWNER]:
            yield self._quote("unheard", unheard[-1])
        if card.merged:
            yield self._say("merged", base=card.base)
        if card.after_merge_failed:
            yield self._say("after_merge_failed")
        if not card.open and card.finished_at is None:
            yield self._say("unfinished_on_branch" if card.branch else "unfinished", branch=card.branch)
        if (pause := card.pause) and pause.cause in (Cause.ASKED, Cause.QUARANTINE):
            name = "quarantined" if card.quarantine else "held"
            yield self._quote(f"{name}_because", pause.reason) if pause.reason else self._say(name)
        elif pause:
            yield self._say("held")
        if standing:
            yield self._wording.next_move(standing, self._limit)

    def _round(self, round: Round) -> Iterator[str]:
        card = self._card
        heading = self._say("round", seat=card.seat, number=len(card.rounds))
        took = (round.ended_at or 0) - round.started_at
        yield f"{heading} · {self._wording.duration(took)}" if took >= 60 else heading
        if round.report:
            yield self._quote("says", round.report.summary)
            if round.report.blocked:
                yield self._quote("blocked", round.report.blocked)
        if card.stage is Stage.ASKING:
            yield self._quote("asks", round.questions[-1])
        if round.proposals:
            yield self._quote("proposes", round.proposals[-1])
        if round.mishap:
            yield self._quote("mishap", round.mishap)
        if round.evidence:
            yield from self._evidence(round.evidence)
        if round.override:
            yield self._say("overridden", names=self._names(round.override))
        if round.conflicts:
            yield self._say("conflicts", base=card.base, names=self._names(round.conflicts))
        if round.merge_failures:
            names = self._names([result.check.name for result in round.merge_failures])
            yield self._say("merge_failures", base=card.base, names=names)
        if round.verdict is Verdict.REWORK and round.reason:
            yield self._quote("rework", round.reason)

    def _evidence(self, seen: Evidence) -> Iterator[str]:
        card = self._card
        if seen.results:
            yield self._say("checked", results=", ".join(map(self._result, seen.results)))
        else:
            yield self._say("only_deliverables" if card.deliverables else "unchecked")
        if seen.results and all(r.passed and card.passed_before(r.check) for r in seen.results):
            yield self._say("could_not_tell")
        found = [path for path in card.deliverables if path not in seen.missing]
        listed = {
            "missing": seen.missing,
            "found": found,
            "unresolved": seen.unresolved,
            "set_aside": seen.set_aside,
        }
        listed |= {how: [t.path for t in seen.touched if t.how is how] for how in Doubt}
        yield from (self._say(name, names=self._names(paths)) for name, paths in listed.items() if paths)
        files = self._say("one_file" if seen.files == 1 else "files", count=seen.files)
        if not (seen.tree and seen.files):
            yield self._say("no_files" if seen.tree else "too_large")
        elif seen.commit:
            yield self._say("diff", files=files, added=seen.added, removed=seen.removed)
        else:
            yield self._say("changed", files=files)

    def _result(self, result: CheckResult) -> str:
        before = self._card.passed_before(result.check)
        if result.passed:
            outcome = "fixed" if before is False else "passed"
        else:
            outcome = "timed_out" if result.exit_code is None else "broken" if before else "failed"
        return self._say(outcome, name=excerpt(result.check.name, self._limit // 5))

    def _names(self, names: Sequence[str]) -> str:
        shown = ", ".join(excerpt(name, self._limit // 4) for name in names[:_NAMES_SHOWN])
        more = len(names) - _NAMES_SHOWN
        return self._say("and_more", names=shown, count=more) if more > 0 else shown

    def _quote(self, name: str, words: str) -> str:
        return self._say(name, text=excerpt(words, self._limit))

    def _say(self, name: str, /, **values: object) -> str:
        return self._wording.say("card", name, **values)
