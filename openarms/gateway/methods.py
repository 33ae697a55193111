"""The method table. A method's parameters are its keyword arguments, checked against their types."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, validate_call

from openarms.core.card_events import CardRequested
from openarms.core.events import RunCancelRequested, SeatRequested
from openarms.core.fleet import SeatSpec
from openarms.core.instructions import INSTRUCTIONS
from openarms.core.model import Actor, Run
from openarms.core.notices import Verb
from openarms.core.step import Refusal
from openarms.errors import plain_errors
from openarms.gateway.listings import Listings, Payload
from openarms.seats.keys import SeatKeys
from openarms.seats.spool import Spool
from openarms.telegram.handover import Handover
from openarms.tools import calls, registry
from openarms.tools.base import Means
from openarms.wording import Wording

MAX_EVENTS = 500


class Methods:
    def __init__(
        self, means: Means, keys: SeatKeys, spool: Spool, wording: Wording, handover: Handover
    ) -> None:
        self._engine = means.engine
        self._means = means
        self._keys = keys
        self._spool = spool
        listings = Listings(means.engine, wording)
        table: dict[str, Callable[..., Awaitable[Payload]]] = {
            "board.list": listings.board,
            "card.request": self._steer_card,
            "card.show": listings.card,
            "events.list": self._events,
            "run.cancel": self._cancel_run,
            "run.status": self._run_status,
            "seat.describe": self._describe_seat,
            "seat.list": listings.seats,
            "seat.request": self._steer_seat,
            "spool.wake": self._wake_spool,
            "status.show": listings.status,
            "tool.call": self._call_tool,
            "update.hand_over": handover.take,
            "work.pending": self._pending,
        }
        self._table = {name: validate_call(method) for name, method in table.items()}

    async def call(self, name: str, params: Payload) -> Payload:
        if name not in self._table:
            raise Refusal(f"There is no method {name}.")
        try:
            return await self._table[name](**params)
        except ValidationError as error:
            raise Refusal("; ".join(plain_errors(error))) from None

    async def _events(
        self,
        *,
        session_id: str,
        after_seq: Annotated[int, Field(ge=0, lt=2**63)] = 0,
        limit: Annotated[int, Field(gt=0)] = 100,
    ) -> Payload:
        rows = await self._engine.store.events(session_id, after_seq, min(limit, MAX_EVENTS))
        if not rows and not await self._engine.store.events(session_id, 0, 1):
            raise Refusal(f"There is no session {session_id}.")
        shown = ("seq", "session_id", "run_id", "payload")
        return {"events": [{"type": "event", "event": r["type"], **{k: r[k] for k in shown}} for r in rows]}

    async def _cancel_run(self, *, run_id: str) -> Payload:
        await self._engine.submit(RunCancelRequested(run_id))
        return await self._run_status(run_id=run_id)

    async def _run_status(self, *, run_id: str) -> Payload:
        if not (run := await self._engine.store.find(Run, run_id)):
            raise Refusal(f"There is no run {run_id}.")
        return {"run_id": run.id, "session_id": run.session_id, "status": run.status}

    async def _steer_card(
        self,
        *,
        verb: Literal["hold", "quarantine", "release", "reassign", "archive"],
        card: str,
        text: str = "",
        seat: str = "",
        key: str = "",
    ) -> Payload:
        return await self._for_the_owner(CardRequested(Verb(verb), card, Actor.OWNER, text, seat), key)

    async def _steer_seat(
        self, *, verb: Literal["quarantine", "release", "restart"], seat: str, text: str = "", key: str = ""
    ) -> Payload:
        return await self._for_the_owner(SeatRequested(Verb(verb), seat, Actor.OWNER, text), key)

    async def _for_the_owner(self, event: CardRequested | SeatRequested, key: str) -> Payload:
        if key:
            raise Refusal("That command is the owner's, and this is an agent's seat. Use your own tools.")
        reply = await self._engine.submit(event)
        if reply.refused:
            raise Refusal(reply.text)
        return {"text": reply.text}

    async def _pending(self) -> Payload:
        # In this order, a run that has just ended is still seen, as the action that it left.
        runs = [run.id for run in self._engine.state.runs]
        actions = await self._engine.store.load_actions()
        return {"runs": runs, "actions": [type(action).__name__ for action in actions.values()]}

    async def _wake_spool(self) -> Payload:
        await self._spool.drain()
        return {}

    async def _describe_seat(self, *, key: str) -> Payload:
        role = self._caller(key, running=False).role
        tools = [tool.describe() for tool in registry.for_role(role)]
        return {"version": version("openarms"), "instructions": INSTRUCTIONS[role], "tools": tools}

    async def _call_tool(self, *, key: str, call_id: str, name: str, arguments: Any) -> Payload:
        # The hook that says which turn this call belongs to may still be in the spool.
        await self._spool.drain()
        reply = await calls.call(self._means, self._caller(key), call_id, name, arguments)
        return {"text": reply.text, "refused": reply.refused}

    def _caller(self, key: str, *, running: bool = True) -> SeatSpec:
        """An adopted agent asks for its tools as it starts, which is before its pane can be adopted."""
        state = self._engine.state
        if (seat := self._keys.seat_of(state, key)) and (seat.launch or not running):
            return state.fleet.seats[seat.id]
        raise Refusal("That is not the key of a running seat.")
