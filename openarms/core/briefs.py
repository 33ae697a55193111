"""What OpenArms writes to agents about cards. A worker's words and a check's output are always quoted,
so that neither can pass for OpenArms's own.
"""

from collections.abc import Sequence

from openarms.core.card import Card, CheckResult, Doubt, Evidence, Note, Round, Stage
from openarms.core.fleet import Check
from openarms.core.model import Actor, Schedule, Seat
from openarms.core.state import State

FINISHED_LISTED = 10
_PATHS_LISTED = 20

_STANDING = {
    Stage.QUEUED: "waiting for a worker",
    Stage.RESUMING: "waiting for its worker to take it up again",
    Stage.PREPARING: "being prepared for its worker",
    Stage.WORKING: "with its worker",
    Stage.ASKING: "waiting for the answer to its worker's question",
    Stage.CHECKING: "being checked",
    Stage.AWAITING_VERDICT: "waiting for a verdict",
    Stage.ACCEPTED: "accepted, and waiting for the owner's tap",
    Stage.APPROVED: "accepted, and waiting to be checked once more",
    Stage.MERGING: "being merged",
    Stage.LANDING: "being merged",
    Stage.DONE: "done",
    Stage.ARCHIVED: "archived",
}
_NAMES = {
    Actor.OWNER: "The owner",
    Actor.PM: "The PM",
    Actor.WORKER: "The worker",
    Actor.OPENARMS: "OpenArms",
}
_DOUBTS = {
    Doubt.TEST_DELETED: "deleted the existing test",
    Doubt.TEST_EDITED: "edited the existing test",
    Doubt.CHECK_EDITED: "changed what a check runs, in",
    Doubt.OUTSIDE: "changed a file outside the project,",
    Doubt.LEFT_OUT: "has changes that could not be committed, in the nested repository",
    Doubt.NOT_ITS_OWN: "committed a file that was lying in its folder before it began,",
    Doubt.ONE_SIDED: "left a conflict unsettled, so that only one side's version stands, in",
}


def standing(card: Card) -> str:
    if card.quarantine:
        return "quarantined"
    if card.hold:
        return "on hold"
    if card.proposed_checks and card.open:
        return "waiting for the owner to approve its checks"
    if card.waits_for and card.open:
        return f"waiting for card {', '.join(card.waits_for)}"
    return _STANDING[card.stage]


def faults(seen: Evidence) -> str:
    kinds = {
        "a check fails": [result.check.name for result in seen.failing],
        "a deliverable is missing": seen.missing,
        "a merge conflict is unresolved": seen.unresolved,
    }
    return " and ".join(f"{kind} ({_listed(names)})" for kind, names in kinds.items() if names)


def contract(card: Card, checks: tuple[Check, ...], *, resumed: bool) -> str:
    """A worker's turn. It stands alone, since the worker may be new to it, and feedback always leads."""
    parts = [f"Card: {card.title}"]
    if resumed:
        parts.append("This card was begun earlier, and the work so far is in your folder. Go on from there.")
    parts += [_note(note) for note in reversed(card.round.notes)]
    if len(card.rounds) > 1:
        parts += _rejection(card.rounds[-2], f"Round {len(card.rounds)}. ")
    if card.round.report:
        parts.append("Before this, the worker had reported:\n" + _quote(card.round.report.summary))
    for number, round in reversed(list(enumerate(card.rounds[:-1], 1))):
        parts += [
            f"In round {number}: {_note(note)}" for note in round.notes if note.by is not Actor.OPENARMS
        ]
        if round.report:
            parts.append(f"In round {number}, {round.seat} reported:\n{_quote(round.report.summary)}")
        if round.reason and number < len(card.rounds) - 1:
            parts.append(f"Round {number} was sent back:\n{round.reason}")
    parts += _terms(card)
    if checks:
        lines = (f"- {_named(check)}{_before(card, check)}" for check in checks)
        parts.append("OpenArms will run these checks itself:\n" + "\n".join(lines))
    if card.branch:
        parts.append(
            f"Your folder is on the branch {card.branch}. Stay on it. OpenArms commits what you leave."
        )
    parts.append("When you have finished or are blocked, call openarms_report and end your turn.")
    return "\n\n".join(parts)


def _terms(card: Card) -> list[str]:
    parts = [f"Instructions:\n{card.instructions}"]
    if card.files:
        parts.append("Attached files, which overrule any other version of them:\n" + _bullets(card.files))
    if card.deliverables:
        parts.append("These files must exist when the work is done:\n" + _bullets(card.deliverables))
    return parts


def _rejection(round: Round, opening: str) -> list[str]:
    sender = _NAMES[round.verdict_by or Actor.PM]
    parts = [f"{opening}{sender} sent the work back" + (f":\n{round.reason}" if round.reason else ".")]
    if round.evidence:
        parts += [*_absences(round.evidence), *map(_result, round.evidence.failing)]
    return parts + _merge_troubles(round)


def _merge_troubles(round: Round) -> list[str]:
    parts = [f"Merged with the base branch: {_result(result)}" for result in round.merge_failures]
    if round.conflicts:
        parts.append(
            f"It could not be merged: it conflicts with the base branch in {_listed(round.conflicts)}."
        )
    return parts


def _note(note: Note) -> str:
    return note.text if note.by is Actor.OPENARMS else f"{_NAMES[note.by]} says:\n{note.text}"


def conflict_note(card: Card, paths: tuple[str, ...]) -> str:
    return (
        f"OpenArms has begun to merge {card.base} into your folder. Resolve the conflicts in "
        f"{_listed(paths)}, keeping what both sides meant, and remove the conflict markers."
    )


def setup_note(output: str) -> str:
    return f"The project's setup command failed in your folder. The work so far may be why.\n{_quote(output)}"


def handover_note(card: Card) -> str:
    return f"You are taking this card over from {card.seat}. Its work so far is in your folder."


def answer_note(card: Card, answer: str) -> str:
    return f"{answer}\n\nThat answers the question:\n{_quote(card.round.questions[-1])}"


def question(card: Card) -> str:
    return (
        f"{_name(card)}: {card.seat} asks:\n{_quote(card.round.questions[-1])}\n\n"
        "Your final answer in this turn goes to that worker, and not to the person. If only the person can "
        "answer, call openarms_hold with the question as the reason, in their language, and end your turn: "
        "OpenArms asks them."
    )


def proposal(card: Card, action: str, reason: str) -> str:
    return (
        f"{_name(card)}: {card.seat} proposes something that it may not do itself:\n"
        f"{_quote(action)}\n\nIts reason:\n{_quote(reason)}\n\n"
        "Nothing has been done, and the worker goes on with the rest. Decide it if it is yours to decide, "
        "and say what you did. Otherwise put it to the person."
    )


def scheduled(schedule: Schedule) -> str:
    return f"The schedule “{schedule.title}” is due. It says:\n{schedule.prompt}"


def review_request(card: Card) -> str:
    opening = f"{_name(card)}: {card.seat} has ended round {len(card.rounds)}."
    choices = "accept, rework or hold"
    if card.evidence and card.evidence.faults:
        choices = f"rework or hold (accept is refused while {faults(card.evidence)})"
    unheard = [f"The worker has not heard this yet. {_note(note)}" for note in card.notes]
    closing = f"Call openarms_review for card {card.id} with {choices}. Then tell the person where it stands."
    return "\n\n".join([opening, *_round(card, card.round), *unheard, closing])


def details(card: Card) -> str:
    parts = [f"{_name(card)}, is {standing(card)}."]
    if card.pause and card.pause.reason:
        parts.append(f"Why:\n{_quote(card.pause.reason)}")
    if card.branch:
        parts.append(f"Branch: {card.branch}")
    if card.after:
        parts.append(f"After card {', '.join(card.after)}.")
    parts += _terms(card)
    for number, round in enumerate(card.rounds, 1):
        parts += [f"Round {number}, {round.seat}", *_round(card, round), *_merge_troubles(round)]
        if round.override:
            parts.append(f"The owner accepted it in spite of: {_listed(round.override)}.")
        if round.verdict:
            by = "" if round.verdict_by is Actor.PM else f" ({round.verdict_by})"
            parts.append(f"Verdict: {round.verdict}{by}. {round.reason}".strip())
    return "\n\n".join(parts + [f"Not yet heard by the worker. {_note(note)}" for note in card.notes])


def overview(state: State) -> str:
    finished = [card for card in state.cards if not card.open][-FINISHED_LISTED:]
    lines = [f"{c.id}. {c.title} [{c.lane}]: {standing(c)}" for c in (*state.cards.open(), *finished)]
    lines = lines or ["There are no cards."]
    for worker in state.fleet.workers:
        checks = ", ".join(check.name for check in state.fleet.project(worker.project, worker.folder).checks)
        where = f"project {worker.project}" if worker.project else worker.folder
        condition = _condition(state.seats[worker.name])
        lines.append(f"Worker {worker.name} ({where}; checks: {checks or 'none'}) is {condition}.")
    return "\n".join(lines)


def _condition(seat: Seat) -> str:
    if seat.quarantine:
        return "quarantined"
    if seat.limited_until:
        return "at its usage limit"
    return "not running" if not seat.ready else "free" if seat.idle else "busy"


def _round(card: Card, round: Round) -> list[str]:
    parts = [_note(note) for note in round.notes if note.by is not Actor.OPENARMS]
    if report := round.report:
        extras = {
            "Reviewed": report.reviewed,
            "Verified": report.verified,
            "Blocked": report.blocked,
            "Next": report.next,
        }
        said = [report.summary, *(f"{label}: {text}" for label, text in extras.items() if text)]
        parts.append("The worker says (its own word, not evidence):\n" + _quote("\n".join(said)))
    parts += ["The worker proposed:\n" + _quote(action) for action in round.proposals]
    if round.mishap:
        parts.append("The worker's turn did not end well:\n" + _quote(round.mishap))
    return parts + (_seen(card, round.evidence) if round.evidence else [])


def _seen(card: Card, seen: Evidence) -> list[str]:
    parts = _absences(seen)
    if present := [path for path in card.deliverables if path not in seen.missing]:
        parts.append(f"OpenArms found these deliverables: {_listed(present)}.")
    if not seen.results:
        parts.append("Unchecked: there are no checks for this work, so OpenArms ran nothing.")
    parts += [_result(result, _before(card, result.check)) for result in seen.results]
    if not seen.tree:
        parts.append("The folder is too large for OpenArms to see what changed, so it needs the owner's tap.")
    elif not seen.files:
        parts.append("No file was changed.")
    else:
        lines = f" (+{seen.added} -{seen.removed}, in commit {seen.commit[:12]})" if seen.commit else ""
        parts.append(f"Files changed: {seen.files}{lines}.\n{_quote(', '.join(seen.paths))}")
    if seen.set_aside:
        parts.append(
            f"Changed by setup, and not committed unless the worker adds them: {_listed(seen.set_aside)}."
        )
    if seen.touched:
        changes = "\n".join(f"{_DOUBTS[t.how]} {t.path}" for t in seen.touched[:_PATHS_LISTED])
        parts.append(
            f"The checks cannot vouch for this, so it needs the owner's tap. The work:\n{_quote(changes)}"
        )
    return parts


def _absences(seen: Evidence) -> list[str]:
    parts = [f"OpenArms looked for the deliverable {path}, and it is missing." for path in seen.missing]
    if seen.unresolved:
        parts.append(f"Conflict markers are still in {_listed(seen.unresolved)}.")
    return parts


def _before(card: Card, check: Check) -> str:
    return {
        True: " It passed before the work too, so passing does not show that the work was done.",
        False: " It failed before the work.",
        None: "",
    }[card.passed_before(check)]


def _result(result: CheckResult, before: str = "") -> str:
    if result.passed:
        outcome = "passed"
    elif result.exit_code is None:
        outcome = "failed: it ran out of time"
    else:
        outcome = f"failed with exit status {result.exit_code}"
    line = f"OpenArms ran the check {_named(result.check)}, and it {outcome}.{before}"
    return f"{line}\n{_quote(result.output)}" if result.output.strip() else line


def _name(card: Card) -> str:
    return f"Card {card.id}, “{card.title}”"


def _named(check: Check) -> str:
    return f"“{check.name}”" if check.name == check.command else f"“{check.name}” ({check.command})"


def _listed(names: Sequence[str]) -> str:
    """On one line, since a worker may have chosen a file's name."""
    more = f" and {len(names) - _PATHS_LISTED} more" if len(names) > _PATHS_LISTED else ""
    return " ".join(", ".join(names[:_PATHS_LISTED]).split()) + more


def _bullets(lines: tuple[str, ...]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip().splitlines())
