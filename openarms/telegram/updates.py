"""What one update means. Only an owner, writing as themselves in the configured chat, is obeyed."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from telegram import CallbackQuery, Message, Update
from telegram.helpers import effective_message_type

from openarms.config import Settings
from openarms.core import events
from openarms.core.fleet import Place
from openarms.core.model import Lane
from openarms.core.notices import Command
from openarms.telegram import buttons
from openarms.wording import Wording

# In a group, Telegram's menu adds the bot's name to a command.
_COMMAND = re.compile(rf"/({'|'.join(Command)})(?:@(\w+))?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL | re.ASCII)
# Enough for a card's title.
_QUOTED = 120


@dataclass(frozen=True, slots=True)
class Incoming:
    event: events.Input
    # The same for the same update, however often it is delivered.
    key: str | None
    tap: CallbackQuery | None = None
    # Where a button's words were typed, in place of a tap.
    typed_in: Place | None = None


class UpdateReader:
    def __init__(self, settings: Settings, wording: Wording, seats: Iterable[str]) -> None:
        # The bot's own, which only Telegram can tell.
        self.username = ""
        self._seats = list(seats)
        self._chat = settings.telegram_chat_id
        self._owners = settings.telegram_owner_ids
        self._bot_id = int(settings.telegram_bot_token.partition(":")[0])
        self._lanes = {wording.lane(lane): lane for lane in Lane}

    def read(self, raw: Any, *, typed_taps: bool = False) -> Incoming:
        """Never raises: an update that cannot be read is kept as it came."""
        try:
            # Half of a surrogate pair is valid JSON, but cannot be stored or typed.
            update = Update.de_json(json.loads(json.dumps(raw, ensure_ascii=False).encode(errors="replace")))
            # Update ids start anew at random after a quiet week, so they are no lasting identity.
            if message := update.message:
                key = f"message:{message.chat.id}:{message.message_id}:{message.date.timestamp():.0f}"
                event = self._read_message(message)
                if typed_taps and (decision := self._read_typed_tap(message, event)):
                    return Incoming(decision, key, typed_in=self._place_of(message))
                return Incoming(event, key)
            if tap := update.callback_query:
                return Incoming(self._read_tap(tap), f"tap:{tap.id}", tap)
            return Incoming(events.UpdateIgnored("it is not a new message or a tap"), None)
        except Exception as error:
            return Incoming(events.UpdateIgnored(f"it could not be read: {error!a}", json.dumps(raw)), None)

    def _read_message(self, message: Message) -> events.Input:
        if message.chat.id != self._chat:
            return events.UpdateIgnored(f"chat {message.chat.id:d} is not the configured chat")
        place = self._place_of(message)
        sender = message.from_user
        if created := message.forum_topic_created:
            place = Place(self._chat, int(message.message_id))
            if sender and sender.id == self._bot_id and created.name in self._lanes:
                return events.LaneOpened(self._lanes[created.name], place)
        if title := self._title_given_by(message):
            return events.TopicNamed(place, title)
        if message.sender_chat or sender is None:
            return events.UpdateIgnored("it was sent anonymously or for a channel")
        # Setting up takes the owner's id from the next reason, so a pin of our own must not give it.
        if sender.is_bot:
            return events.UpdateIgnored("it is from a bot")
        if sender.id not in self._owners:
            return events.UpdateIgnored(f"user {sender.id:d} is not an owner")
        text = _with_links(message)
        attached = _holds_more_than_text(message)
        if not text and not attached:
            return events.UpdateIgnored("it is a service message")
        # A plain message in a topic comes as a reply to the topic's creation.
        answered = message.reply_to_message
        topic = self._title_given_by(answered) if answered else ""
        reply_to = int(answered.message_id) if answered and answered.message_id != place.thread else None
        own = reply_to and answered and answered.from_user and answered.from_user.id == self._bot_id
        quoted = _text(answered.text or "").partition("\n")[0][:_QUOTED] if own and answered else ""
        sent_at, name = message.date.timestamp(), _text(sender.full_name)
        if not attached and not message.forward_origin and (typed := _COMMAND.fullmatch(text)):
            if typed[2] and typed[2].lower() != self.username.lower():
                return events.UpdateIgnored("it is a command for another bot")
            command, argument = Command(typed[1].lower()), (typed[3] or "").strip()
            return events.CommandReceived(command, argument, place, sent_at, reply_to, quoted, name)
        return events.UserMessageReceived(text, name, place, sent_at, topic, attached, reply_to, quoted)

    def _place_of(self, message: Message) -> Place:
        # A reply in General has a thread id too.
        return Place(self._chat, int(message.message_thread_id or 0) if message.is_topic_message else None)

    def _title_given_by(self, message: Message) -> str:
        """A topic's title reaches the PM in each header, so a stranger's is not taken."""
        naming = message.forum_topic_created or message.forum_topic_edited
        trusted = message.from_user is None or message.from_user.id in (*self._owners, self._bot_id)
        return _text(naming.name or "") if naming and trusted else ""

    def _read_tap(self, tap: CallbackQuery) -> events.Input:
        if tap.message is None or tap.message.chat.id != self._chat or tap.from_user.id not in self._owners:
            return events.UpdateIgnored(f"user {tap.from_user.id:d} may not decide")
        place = self._place_of(tap.message) if isinstance(tap.message, Message) else Place(self._chat)
        meant = buttons.meaning(tap.data or "", place, self._seats)
        return meant or events.UpdateIgnored("it is no button of ours")

    def _read_typed_tap(self, message: Message, said: events.Input) -> events.Input | None:
        """A reply in the words of one button of the bot's message that it answers."""
        asked = message.reply_to_message
        if not isinstance(said, events.UserMessageReceived) or not message.text or message.forward_origin:
            return None
        if not (asked and asked.reply_markup and asked.from_user and asked.from_user.id == self._bot_id):
            return None
        offered = (button for row in asked.reply_markup.inline_keyboard for button in row)
        named = [button for button in offered if _folded(button.text) == _folded(message.text)]
        if len(named) != 1:
            return None
        return buttons.meaning(str(named[0].callback_data), said.place, self._seats)


def _folded(words: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", words).casefold().split()).rstrip(".。 ")


def _holds_more_than_text(message: Message) -> bool:
    if message.effective_attachment or message.checklist or "rich_message" in message.api_kwargs:
        return True
    # A kind that the library does not know may well be something that the person meant to say.
    return effective_message_type(message) is None


def _with_links(message: Message) -> str:
    """A link behind words is in no part of the text, so it is added below."""
    entities = (*message.entities, *message.caption_entities)
    return "\n".join([_text(message.text or message.caption or ""), *(e.url for e in entities if e.url)])


def _text(value: object) -> str:
    # The library takes a field of the wrong type without a word.
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value
