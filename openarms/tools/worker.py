"""The workers' tools, and the one that they share with the PM."""

from pydantic import Field

from openarms.core import briefs, cards, events
from openarms.core.card import Report
from openarms.core.card_events import ActionProposed, QuestionAsked, WorkReported
from openarms.core.fleet import Role, SeatSpec
from openarms.core.step import Refusal
from openarms.runtime import history
from openarms.tools.base import CARD, Filled, Line, Means, Tool


class ShowCard(Tool):
    """Show a card in full: its instructions, and each round's evidence and verdict."""

    name = "openarms_card"
    roles = (Role.PM, Role.WORKER)

    card: Line = Field("", description=f"{CARD} A worker sees its own card and may leave this out.")

    async def run(self, means: Means, caller: SeatSpec) -> str:
        if caller.role is Role.PM:
            return briefs.details(await history.find_card(means.engine, self.card))
        own = cards.held_by(means.state, caller.name)
        if self.card and cards.find(means.state, self.card).id != own.id:
            raise Refusal("A worker can see only the card that it is working on.")
        return briefs.details(own)


class ReportWork(Tool):
    """Report that you have finished your card or are blocked, then end your turn. OpenArms runs the checks
    itself and takes both to the PM."""

    name = "openarms_report"
    roles = (Role.WORKER,)

    summary: Filled = Field(description="What you did, in a sentence or two.")
    reviewed: str = Field("", description="What you read.")
    verified: str = Field("", description="What you ran, and what it showed.")
    blocked: str = Field("", description="What stopped you, if anything.")
    next: str = Field("", description="What the PM has to decide next.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        return WorkReported(caller.name, Report(**self.model_dump()))


class Ask(Tool):
    """Ask the PM for a decision or a fact that you cannot go on without, then end your turn. The answer
    comes as your next turn."""

    name = "openarms_ask"
    roles = (Role.WORKER,)

    question: Filled = Field(description="The question, with what is needed to answer it.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        return QuestionAsked(caller.name, self.question)


class ProposeAction(Tool):
    """Raise something that only the PM or the person may do, such as a deployment, a deletion or another
    card. It is passed on and not carried out, and you go on with your card."""

    name = "openarms_propose_action"
    roles = (Role.WORKER,)

    action: Filled = Field(description="What should be done.")
    reason: str = Field("", description="Why.")

    async def run(self, means: Means, caller: SeatSpec) -> events.Input:
        return ActionProposed(caller.name, self.action, self.reason)
