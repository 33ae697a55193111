"""The method table. A method's parameters are its keyword arguments, checked against their types."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Annotated, Any

from pydantic import Field, ValidationError, validate_call

from openarms.core.events import RunCancelRequested
from openarms.core.fleet import SeatSpec
from openarms.core.instructions import INSTRUCTIONS
from openarms.core.model import Card, Lane, Run
from openarms.core.step import Refusal
from openarms.errors import plain_errors
from openarms.runtime.engine import Engine
from openarms.seats.keys import SeatKeys
from openarms.seats.spool import Spool
from openarms.tools import calls, registry
from openarms.wording import Wording

MAX_EVENTS = 500
ARCHIVED_SHOWN = 50

Payload = dict[str, Any]


class Methods:
    def __init__(self, engine: Engine, keys: SeatKeys, spool: Spool, wording: Wording) -> None:
        self._engine = engine
        self._keys = keys
        self._spool = spool
        self._wording = wording
        table: dict[str, Callable[..., Awaitable[Payload]]] = {
            "board.list": self._board,
            "events.list": self._events,
            "run.cancel": self._cancel_run,
            "run.status": self._run_status,
            "seat.describe": self._describe_seat,
            "seat.list": self._seats,
            "spool.wake": self._wake_spool,
            "tool.call": self._call_tool,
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

    async def _board(self) -> Payload:
        live = {card.id: card for card in self._engine.state.cards}
        retired = {card.id: card for card in await self._engine.store.retired(Card, ARCHIVED_SHOWN)}
        cards = sorted(
            (live | retired).values(), key=lambda card: (list(Lane).index(card.lane), int(card.id))
        )
        return {
            "lanes": {lane: self._wording.lane(lane) for lane in Lane},
            "cards": [
                {
                    "number": int(card.id),
                    "title": card.title,
                    "lane": card.lane,
                    "seat": card.seat,
                    "project": card.project,
                    "round": len(card.rounds),
                    "held": card.held,
                    "checks": card.check_status,
                    "text": self._wording.card(card),
                }
                for card in cards
            ],
        }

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

    async def _seats(self) -> Payload:
        state = self._engine.state
        return {
            "seats": [
                {
                    "name": seat.id,
                    "role": state.fleet.seats[seat.id].role,
                    "ready": seat.ready,
                    "idle": seat.idle,
                    "pane": seat.pane,
                    "run_id": seat.turn and seat.turn.run_id,
                    "trouble": seat.trouble,
                }
                for seat in state.seats
            ]
        }

    async def _pending(self) -> Payload:
        # In this order, a run that has just ended is still seen, as the action that it left.
        runs = [run.id for run in self._engine.state.runs]
        actions = await self._engine.store.load_actions()
        return {"runs": runs, "actions": [type(action).__name__ for action in actions.values()]}

    async def _wake_spool(self) -> Payload:
        await self._spool.drain()
        return {}

    async def _describe_seat(self, *, key: str) -> Payload:
        role = self._caller(key).role
        tools = [tool.describe() for tool in registry.for_role(role)]
        return {"version": version("openarms"), "instructions": INSTRUCTIONS[role], "tools": tools}

    async def _call_tool(self, *, key: str, call_id: str, name: str, arguments: Any) -> Payload:
        # The hook that says which turn this call belongs to may still be in the spool.
        await self._spool.drain()
        reply = await calls.call(self._engine, self._caller(key), call_id, name, arguments)
        return {"text": reply.text, "refused": reply.refused}

    def _caller(self, key: str) -> SeatSpec:
        state = self._engine.state
        if seat := state.seat_of(self._keys.launch_of(key) or ""):
            return state.fleet.seats[seat.id]
        raise Refusal("That is not the key of a running seat.")
