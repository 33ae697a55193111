"""The board, the status and the seats, as the command line gets them."""

import json
from dataclasses import asdict, replace
from typing import Any

from openarms.core import briefs, standing
from openarms.core.card import Card, Stage
from openarms.core.model import Lane
from openarms.runtime import history
from openarms.runtime.engine import Engine
from openarms.store import codec
from openarms.wording import Wording, cards, status, views

# Of Done and of Archive, which grow without end.
FINISHED_SHOWN = 50

Payload = dict[str, Any]


class Listings:
    def __init__(self, engine: Engine, wording: Wording) -> None:
        self._engine = engine
        self._wording = wording

    async def board(self, *, everything: bool = False) -> Payload:
        store, state = self._engine.store, self._engine.state
        earlier = list(state.cards)
        retired_count = await store.count_retired(Card)
        retired = await store.retired(Card, retired_count if everything else FINISHED_SHOWN)
        lanes: dict[Lane, list[Card]] = {lane: [] for lane in Lane}
        # One that left memory during those reads may be in neither place.
        gone = [replace(card, stage=Stage.ARCHIVED) for card in earlier if not state.cards.get(card.id)]
        for card in {card.id: card for card in (*gone, *state.cards, *retired)}.values():
            lanes[card.lane].append(card)
        counts = {lane: len(within) for lane, within in lanes.items()}
        counts[Lane.ARCHIVE] += max(0, retired_count - len(retired))
        for lane in () if everything else (Lane.DONE, Lane.ARCHIVE):
            lanes[lane] = sorted(lanes[lane], key=lambda card: card.since)[-FINISHED_SHOWN:]
        troubles = standing.seat_troubles(state)
        return {
            "lanes": {lane: {"name": self._wording.lane(lane), "count": counts[lane]} for lane in Lane},
            "cards": [
                self._row(card, troubles)
                for within in lanes.values()
                for card in sorted(within, key=lambda card: int(card.id))
            ],
        }

    def _row(self, card: Card, troubles: dict[str, standing.Standing]) -> Payload:
        at = standing.of(self._engine.state, card, troubles) if card.open else None
        return {
            "number": int(card.id),
            "title": card.title,
            "lane": card.lane,
            "seat": card.seat,
            "project": card.project,
            "branch": card.branch or None,
            "round": len(card.rounds),
            "held": card.hold is not None,
            "quarantined": card.quarantine is not None,
            "checks": card.check_status,
            "whose_move": at.wait.mover if at else None,
            "text": cards.text(self._wording, card, at),
        }

    async def card(self, *, card: str) -> Payload:
        found = await history.find_card(self._engine, card)
        changes = await history.story_of(self._engine, found)
        state = self._engine.state
        found = state.cards.get(found.id) or found
        stored = json.loads(codec.encode(found))
        contract = {
            key: stored[key]
            for key in ("instructions", "deliverables", "files", "after", "baseline", "rounds")
        }
        return {
            "card": self._row(found, standing.seat_troubles(state)) | contract,
            "details": briefs.details(found),
            "story": views.story(self._wording, state, found, changes, whole=True),
        }

    async def status(self) -> Payload:
        listed = status.items(self._wording, self._engine.state)
        return {"text": status.text(self._wording, listed, shown=None), "items": list(map(asdict, listed))}

    async def seats(self) -> Payload:
        state = self._engine.state
        troubles = standing.seat_troubles(state)
        moves = {name: self._wording.fill("next", at.wait, at.values) for name, at in troubles.items()}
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
                    "quarantined": seat.quarantine is not None,
                    "limited_until": seat.limited_until,
                    "next": moves.get(seat.id),
                }
                for seat in state.seats
            ]
        }
