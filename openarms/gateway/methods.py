"""The method table. A method's parameters are its keyword arguments, checked against their types."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, validate_call

from openarms import lens
from openarms.config import Settings
from openarms.core import supervision
from openarms.core.card_events import CardRequested
from openarms.core.chat_events import RunCancelRequested, SeatRequested
from openarms.core.fleet import SeatSpec
from openarms.core.instructions import INSTRUCTIONS
from openarms.core.model import Actor, Run
from openarms.core.notices import Verb
from openarms.core.step import Refusal
from openarms.errors import Problem, plain_errors
from openarms.gateway.listings import Listings, Payload
from openarms.seats.keys import SeatKeys
from openarms.seats.providers.base import Provider
from openarms.seats.spool import Spool
from openarms.seats.tmux import Tmux
from openarms.seats.waits import Waits
from openarms.telegram.handover import Handover
from openarms.tools import calls, registry
from openarms.tools.base import Means
from openarms.wording import Wording

MAX_EVENTS = 500


class Methods:
    def __init__(
        self,
        means: Means,
        settings: Settings,
        providers: Mapping[str, Provider],
        keys: SeatKeys,
        spool: Spool,
        waits: Waits,
        tmux: Tmux,
        wording: Wording,
        handover: Handover,
    ) -> None:
        self._settings = settings
        self._providers = providers
        self._tmux = tmux
        self._waits = waits
        self._engine = means.engine
        self._means = means
        self._keys = keys
        self._spool = spool
        listings = Listings(means.engine, wording)
        table: dict[str, Callable[..., Awaitable[Payload]]] = {
            "ask.wait": self._await_decision,
            "board.list": listings.board,
            "card.request": self._steer_card,
            "card.show": listings.card,
            "events.list": self._events,
            "lens.identify": self._identify,
            "run.cancel": self._cancel_run,
            "run.status": self._run_status,
            "seat.describe": self._describe_seat,
            "seat.list": listings.seats,
            "seat.locate": self._locate_seat,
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

    async def _await_decision(self, *, ask: str) -> Payload:
        await self._spool.drain()
        return await self._waits.decision(ask)

    async def _identify(self, *, key: str, path: str) -> Payload:
        # With no key, it is the owner at a terminal.
        if key:
            self._caller(key)
        file, runner, settings = Path(path), self._means.runner, self._settings
        try:
            image = await asyncio.to_thread(runner.read_end, file, lens.MAX_IMAGE_BYTES + 1)
            if not image:
                raise Problem(f"{path} is not a file, or is empty.")
            url = settings.vision_api_url or lens.API_URL
            return {"text": await lens.identify(image, key=settings.vision_api_key, api_url=url)}
        except (Problem, OSError) as problem:
            raise Refusal(str(problem)) from None

    async def _locate_seat(self, *, seat: str) -> Payload:
        found = self._engine.state.seats[supervision.seat_named(self._engine.state, seat).name]
        if not found.pane:
            raise Refusal(f"{found.id} is not running ({found.trouble or 'it is being started'}).")
        return {"tmux": self._tmux.command, "pane": found.pane}

    async def _describe_seat(self, *, key: str) -> Payload:
        seat = self._caller(key, running=False)
        return {
            "version": version("openarms"),
            "instructions": INSTRUCTIONS[seat.role],
            "briefing": self._providers[seat.name].briefing(INSTRUCTIONS[seat.role]),
            "tools": [tool.describe() for tool in registry.for_role(seat.role)],
        }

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
