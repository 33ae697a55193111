"""What Telegram is known to show: the lanes' topics and each card's message."""

from dataclasses import replace

from openarms.core import chat_events
from openarms.core.actions import RemovePost
from openarms.core.fleet import Place
from openarms.core.model import Lane, LaneTopic
from openarms.core.state import State
from openarms.core.step import Step

MENTIONS_KEPT = 50


def place_of(state: State, lane: Lane) -> Place | None:
    topic = state.lanes.get(lane)
    return topic.place if topic and topic.place.chat == state.general.chat else None


def lane_opened(step: Step, event: chat_events.LaneOpened) -> None:
    # Heard twice: as the reply to the call, and as the topic's service message.
    if place_of(step, event.lane) is None:
        step.lanes.put(LaneTopic(event.lane, event.place))


def card_posted(step: Step, event: chat_events.CardPosted) -> None:
    if not (card := step.cards.get(event.card)):
        return
    step.record(event, card.session_id)
    was = card.post and card.post.message and (card.post.place, card.post.message)
    if card.post and was and event.post.message and was != (event.post.place, event.post.message):
        step.do(RemovePost(card.post, event.post.lane))
    if not step.cards.put(replace(card, post=event.post)).live:
        session = step.sessions[card.session_id]
        # An agent that has not ended its turn still logs to this session.
        in_use = any(run.session_id == session.id for run in step.runs)
        step.sessions.put(replace(session, closed=not in_use))


def message_sent(step: Step, event: chat_events.MessageSent) -> None:
    if card := step.cards.get(event.card):
        step.cards.put(
            replace(card, mentions=(*card.mentions, (event.place.chat, event.message))[-MENTIONS_KEPT:])
        )
