"""The PM's tools for cards."""

import asyncio
import posixpath
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from openarms.core import briefs, cards, chat_events, contracts, events, verdicts
from openarms.core.card import Verdict
from openarms.core.card_events import CardRequested, VerdictGiven, WorkDelegated
from openarms.core.fleet import Role, SeatSpec
from openarms.core.model import Actor
from openarms.core.notices import Verb
from openarms.core.step import Refusal
from openarms.tools import attachments
from openarms.tools.base import ANY_CASE, CARD, MAX_TITLE, ONE_OR_MORE, Filled, FilledLine, Line, Means, Tool

MAX_LISTED = 20
# The owner approves them from one message, which has to show every character.
MAX_CHECKS, MAX_COMMAND = 5, 300


def _inside(path: str) -> str:
    plain = posixpath.normpath(path.strip())
    if plain.partition("/")[0] in ("", ".", "..", "~") or not plain.isprintable():
        raise ValueError("a deliverable is a path inside the project, such as docs/report.md")
    return plain


def _readable(command: str) -> str:
    if not command.strip().isprintable():
        raise ValueError("a check is one line, with no hidden characters")
    return command.strip()


Deliverable = Annotated[Filled, Field(max_length=200), AfterValidator(_inside)]
CheckCommand = Annotated[Filled, Field(max_length=MAX_COMMAND), AfterValidator(_readable)]


class PmTool(Tool):
    roles = (Role.PM,)


class Delegate(PmTool):
    """Make a card and give it to a free worker, or queue it. Returns at once: the evidence comes to you
    later, as a new turn in the same topic."""

    name = "openarms_delegate"

    title: FilledLine = Field(
        max_length=MAX_TITLE, description="A short title for the board, in the person's language."
    )
    instructions: Filled = Field(description="Everything the worker needs, and what done means.")
    seat: Line = Field("", description="A worker by name. By default, any that is free.")
    project: Line = Field("", description="Needed only when the workers are in several projects.")
    files: Annotated[list[Filled], ONE_OR_MORE] = Field(
        [], max_length=MAX_LISTED, description="Paths of files to attach. The worker gets a copy of each."
    )
    checks: Annotated[list[CheckCommand], ONE_OR_MORE] = Field(
        [],
        max_length=MAX_CHECKS,
        description="Shell commands that must pass, besides the project's own checks, which always run. "
        "The card waits until the person has approved them.",
    )
    deliverables: Annotated[list[Deliverable], ONE_OR_MORE] = Field(
        [], max_length=MAX_LISTED, description="Files that must exist afterwards, from the project's folder."
    )
    after: Annotated[list[FilledLine], ONE_OR_MORE] = Field(
        [],
        max_length=MAX_LISTED,
        description="Cards, by title or number, that must be done and merged first.",
    )

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        folders = (caller.folder, contracts.eligible(means.state, self.seat, self.project)[0].folder)
        files = [
            await asyncio.to_thread(attachments.keep, means.runner, means.home, name.strip(), folders)
            for name in self.files
        ]
        return WorkDelegated(
            caller.name,
            self.title,
            self.instructions,
            self.seat or None,
            self.project or None,
            tuple(files),
            tuple(self.checks),
            tuple(dict.fromkeys(self.deliverables)),
            tuple(self.after),
        )


class Review(PmTool):
    """Give your verdict on a card in Review. Accept is refused while a check fails or a deliverable is
    missing. Rework sends the card back with your reason. Hold keeps it in Review for the person."""

    name = "openarms_review"

    card: Filled = Field(description=CARD)
    verdict: Annotated[Verdict, ANY_CASE]
    reason: Filled = Field(description="Why. For rework, exactly what the worker has to change.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        card = cards.find(means.state, self.card)
        decidable = card.stage in verdicts.DECIDABLE and not card.quarantine
        tree = await means.look(card) if decidable and self.verdict is Verdict.ACCEPT else None
        return VerdictGiven(card.id, self.verdict, self.reason, tree)


class Board(PmTool):
    """List the cards with their numbers and lanes, and the workers with their projects and checks."""

    name = "openarms_board"

    async def run(self, means: Means, caller: SeatSpec) -> str:
        return briefs.overview(means.state)


class _Control(PmTool):
    verb: ClassVar[Verb]

    card: Filled = Field(description=CARD)
    reason: str = Field("", description="Why, in the person's language.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        return CardRequested(self.verb, self.card, Actor.PM, self.reason)


class Hold(_Control):
    """Pause a card at any stage. Its worker is interrupted and everything is kept."""

    name = "openarms_hold"
    verb = Verb.HOLD


class Archive(_Control):
    """Put a card away, finished or not. Its history and its branch are kept."""

    name = "openarms_archive"
    verb = Verb.ARCHIVE


class _CardOrSeat(PmTool):
    verb: ClassVar[Verb]

    card: Line = Field("", description=CARD)
    seat: Line = Field("", description="A worker by name, in place of a card.")
    reason: str

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        if bool(self.card) == bool(self.seat):
            raise Refusal("Nothing was done. Give either a card or a seat.")
        if self.seat:
            return chat_events.SeatRequested(self.verb, self.seat, Actor.PM, self.reason)
        return CardRequested(self.verb, self.card, Actor.PM, self.reason)


class Quarantine(_CardOrSeat):
    """Stop a card, or a worker with all its cards, at once. Nothing from it is acted on until release."""

    name = "openarms_quarantine"
    verb = Verb.QUARANTINE

    reason: str = Field("", description="Why, in the person's language.")


class Release(_CardOrSeat):
    """End a hold or a quarantine. One that you did not impose can be ended only when the person asks."""

    name = "openarms_release"
    verb = Verb.RELEASE

    reason: str = Field("", description="Passed to the card's worker: the answer to its question, say.")


class Reassign(PmTool):
    """Take a card from its worker and give it to another, with its branch, notes and feedback."""

    name = "openarms_reassign"

    card: Filled = Field(description=CARD)
    seat: Line = Field("", description="The new worker. By default, another that can take it.")
    reason: str = Field("", description="Passed to the new worker.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        return CardRequested(Verb.REASSIGN, self.card, Actor.PM, self.reason, self.seat)
