"""The tools. Each is a class: the model reads its docstring and fields, and `run` is what it does."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from openarms.core import briefs, cards, events
from openarms.core.fleet import Role, SeatSpec
from openarms.core.model import Report, Verdict
from openarms.core.state import State
from openarms.core.step import Refusal

MAX_TITLE = 120


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Filled = Annotated[str, AfterValidator(_not_blank)]
Line = Annotated[str, AfterValidator(_one_line)]
_CARD = "The card's title, or its number from openarms_board."


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: ClassVar[str]
    roles: ClassVar[tuple[Role, ...]]

    @abstractmethod
    def run(self, state: State, caller: SeatSpec) -> events.Input | str:
        """The event that this call amounts to or, from a tool that only reads, its answer."""

    @classmethod
    def describe(cls) -> dict[str, Any]:
        # Some model APIs take only plain schemas: no references, unions or titles.
        schema = cls.model_json_schema()
        properties = {}
        for name, field in schema["properties"].items():
            shared = schema.get("$defs", {}).get(field.get("$ref", "").rpartition("/")[2], {})
            properties[name] = {
                k: v for k, v in (shared | field).items() if k not in ("$ref", "title", "default")
            }
        return {
            "name": cls.name,
            "description": _one_line(schema["description"]),
            "inputSchema": {
                "type": "object",
                "properties": properties,
                "required": schema.get("required", []),
            },
        }


class Delegate(Tool):
    """Make a card and give it to a free worker, or queue it. Returns at once: the evidence comes to you
    later, as a new turn in the same topic."""

    name = "openarms_delegate"
    roles = (Role.PM,)

    title: Annotated[Filled, AfterValidator(_one_line)] = Field(
        max_length=MAX_TITLE, description="A short title for the board, in the person's language."
    )
    instructions: Filled = Field(description="Everything the worker needs, and what done means.")
    seat: Line = Field("", description="A worker by name. By default, any that is free.")
    project: Line = Field("", description="Needed only when the workers are in several projects.")

    def run(self, state: State, caller: SeatSpec) -> events.Input:
        return events.WorkDelegated(
            caller.name, self.title, self.instructions, self.seat or None, self.project or None
        )


class Review(Tool):
    """Give your verdict on a card in Review. Accept is refused while a check fails. Rework sends the card
    back with your reason. Hold keeps it in Review until you give another verdict."""

    name = "openarms_review"
    roles = (Role.PM,)

    card: Filled = Field(description=_CARD)
    verdict: Annotated[Verdict, BeforeValidator(_folded)]
    reason: Filled = Field(description="Why. For rework, exactly what the worker has to change.")

    def run(self, state: State, caller: SeatSpec) -> events.Input:
        return events.VerdictGiven(self.card, self.verdict, self.reason)


class Board(Tool):
    """List the cards with their numbers and lanes, and the workers with their projects."""

    name = "openarms_board"
    roles = (Role.PM,)

    def run(self, state: State, caller: SeatSpec) -> str:
        return briefs.overview(state)


class ShowCard(Tool):
    """Show a card in full: its instructions, and each round's evidence and verdict."""

    name = "openarms_card"
    roles = (Role.PM, Role.WORKER)

    card: Line = Field("", description=f"{_CARD} A worker sees its own card and may leave this out.")

    def run(self, state: State, caller: SeatSpec) -> str:
        if caller.role is Role.PM:
            return briefs.details(cards.find(state, self.card))
        own = cards.held_by(state, caller.name)
        if self.card and cards.find(state, self.card).id != own.id:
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

    def run(self, state: State, caller: SeatSpec) -> events.Input:
        return events.WorkReported(caller.name, Report(**self.model_dump()))


TOOLS: dict[str, type[Tool]] = {tool.name: tool for tool in (Delegate, Review, Board, ShowCard, ReportWork)}


def for_role(role: Role) -> list[type[Tool]]:
    return [tool for tool in TOOLS.values() if role in tool.roles]
