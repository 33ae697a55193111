"""Cards as they can be looked up for good: on the board or long archived, with their stories."""

from openarms.core import cards
from openarms.core.card import Card
from openarms.core.card_events import CardChanged
from openarms.core.step import Refusal
from openarms.runtime.engine import Engine


async def find_card(engine: Engine, name: str) -> Card:
    try:
        return cards.find(engine.state, name)
    except Refusal:
        name = " ".join(name.split())
        on_the_board = any(card.title.casefold() == name.casefold() for card in engine.state.cards.open())
        if not on_the_board and (card := await engine.store.retired_card(name)):
            return card
        raise


async def story_of(engine: Engine, card: Card) -> list[tuple[float, CardChanged]]:
    return await engine.store.events_of_kind(card.session_id, CardChanged)
