"""What one update means. Only the team is heard, each writing as themselves: in the configured chat, and an
owner also in private.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from telegram import CallbackQuery, Message, Update

from openarms.config import Settings
from openarms.core import chat_events, events
from openarms.core.chat_events import UpdateIgnored, UserMessageReceived
from openarms.core.chore import TopicChanged
from openarms.core.fleet import Place, Rank
from openarms.core.model import Lane
from openarms.core.notices import Command
from openarms.core.state import State
from openarms.telegram import buttons, messages
from openarms.telegram.account import Account
from openarms.telegram.uploads import OWN_UPLOAD
from openarms.wording import Wording

# In a group, Telegram's menu adds the bot's name to a command. A private chat opens with /start.
_COMMAND = re.compile(
    rf"/({'|'.join(Command)}|start)(?:@(\w+))?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL | re.ASCII
)
# Enough for a card's title, and for the gist of somebody's message.
_TITLE, _GIST = 120, 600


@dataclass(frozen=True, slots=True)
class Incoming:
    event: events.Input
    # The same for the same update, however often it is delivered.
    key: str | None
    tap: CallbackQuery | None = None
    # Where a button's words were typed, in place of a tap.
    typed_in: Place | None = None


class UpdateReader:
    def __init__(
        self, settings: Settings, wording: Wording, seats: Iterable[str], state: State, account: Account
    ) -> None:
        # The bot's own, which only Telegram can tell.
        self.username = ""
        self._seats = list(seats)
        self._settings = settings
        self._state = state
        self._account = account
        self._bot_id = int(settings.telegram_bot_token.partition(":")[0])
        self._lanes = {wording.lane(lane): lane for lane in Lane}
        # The chat's new id, from the moment when that is read. Its next update may be in the same batch.
        self._moved_to: int | None = None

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
                    return Incoming(decision, key, typed_in=_place_of(message))
                return Incoming(event, key)
            if message := update.edited_message:
                key = f"edit:{message.chat.id}:{message.message_id}:{message.edit_date}:{update.update_id}"
                return Incoming(self._read_edit(message), key)
            if tap := update.callback_query:
                return Incoming(self._read_tap(tap), f"tap:{tap.id}", tap)
            return Incoming(UpdateIgnored("it is not a message or a tap"), None)
        except Exception as error:
            return Incoming(UpdateIgnored(f"it could not be read: {error!a}", json.dumps(raw)), None)

    def _is_ours(self, chat: int, *, privately: bool = True) -> bool:
        group = (self._settings.telegram_chat_id, self._state.general.chat, self._moved_to)
        # In Hermes's gateway mode, private chats are Hermes's.
        in_private = self._settings.telegram_updates == "poll" and chat in self._settings.telegram_owner_ids
        return chat in group or (privately and in_private)

    def _read_message(self, message: Message) -> events.Input:
        old, new = (
            message.migrate_from_chat_id or message.chat.id,
            message.migrate_to_chat_id or message.chat.id,
        )
        if old != new and self._is_ours(old, privately=False):
            self._moved_to = int(new)
            return chat_events.ChatMigrated(int(old), int(new))
        if not self._is_ours(message.chat.id):
            return UpdateIgnored(f"chat {message.chat.id:d} is not the configured chat")
        if news := self._read_topic_news(message):
            return news
        place, sender = _place_of(message), message.from_user
        if message.sender_chat or sender is None:
            return UpdateIgnored("it was sent anonymously or for a channel", place=place)
        # Setting up takes the owner's id from the next reason, so a pin of our own must not give it.
        if sender.is_bot:
            return UpdateIgnored("it is from a bot")
        if not (rank := self._settings.rank_of(sender.id)):
            return UpdateIgnored(f"user {sender.id:d} is not an owner", place=place)
        if (
            sender.id == self._account.user_id
            and message.document
            and (message.caption or "").startswith(OWN_UPLOAD)
        ):
            return UpdateIgnored("OpenArms sent it, through the owner's account", place=place)
        text, file, left_out = (
            messages.words(message),
            messages.attachment(message),
            messages.holds_more(message),
        )
        if not (text or file or left_out):
            return UpdateIgnored("it is a service message")
        said = UserMessageReceived(
            text,
            messages.text(sender.full_name),
            place,
            message.date.timestamp(),
            left_out=left_out,
            message=int(message.message_id),
            author=int(sender.id),
            rank=rank,
            attachments=(file,) if file else (),
            album=messages.text(message.media_group_id or ""),
            forwarded=message.forward_origin is not None,
        )
        said = self._with_reply(said, message)
        if file or left_out or not (typed := _COMMAND.fullmatch(text)):
            return said
        if typed[2] and typed[2].lower() != self.username.lower():
            return UpdateIgnored("it is a command for another bot", place=place)
        command = Command.HELP if typed[1].lower() == "start" else Command(typed[1].lower())
        return chat_events.CommandReceived(
            command,
            (typed[3] or "").strip(),
            place,
            said.sent_at,
            said.reply_to,
            said.quoted,
            said.sender,
            said.author,
            rank,
        )

    def _with_reply(self, said: UserMessageReceived, message: Message) -> UserMessageReceived:
        said = replace(said, quote=messages.text(message.quote.text) if message.quote else "")
        if not (answered := message.reply_to_message):
            return said
        # A plain message in a topic comes as a reply to the topic's creation.
        if answered.message_id == said.place.thread:
            return replace(said, topic=self._title_given_by(answered))
        said, words = replace(said, reply_to=int(answered.message_id)), messages.words(answered)
        if answered.from_user and answered.from_user.id == self._bot_id:
            return replace(said, quoted=words.partition("\n")[0][:_TITLE])
        file = messages.attachment(answered)
        files = said.attachments or ((replace(file, spoken=False),) if file else ())
        return replace(said, quoted=" ".join(words.split())[:_GIST], attachments=files)

    def _read_topic_news(self, message: Message) -> events.Input | None:
        place, sender = _place_of(message), message.from_user and message.from_user.id
        if message.forum_topic_closed is not None or message.forum_topic_reopened is not None:
            return TopicChanged(place, archived=message.forum_topic_closed is not None)
        created = message.forum_topic_created
        ours = created is not None and sender in (self._bot_id, self._account.user_id or self._bot_id)
        if created:
            place = Place(int(message.chat.id), int(message.message_id))
        lane = self._lanes.get(created.name) if created and ours and place.chat < 0 else None
        if lane and not self._state.lanes.get(lane):
            return chat_events.LaneOpened(lane, place)
        title = self._title_given_by(message)
        return chat_events.TopicNamed(place, title, ours) if title else None

    def _title_given_by(self, message: Message) -> str:
        """A topic's title reaches the PM in each header, so a stranger's is not taken."""
        naming, by = message.forum_topic_created or message.forum_topic_edited, message.from_user
        trusted = (
            not by or by.id == self._bot_id or self._settings.rank_of(by.id) in (Rank.OWNER, Rank.TRUSTED)
        )
        return messages.text(naming.name or "") if naming and trusted else ""

    def _read_edit(self, message: Message) -> events.Input:
        said = self._read_message(message)
        if not isinstance(said, UserMessageReceived):
            return UpdateIgnored("it is an edit of something that no agent gets")
        return chat_events.MessageEdited(said.place, said.message, said.text)

    def _read_tap(self, tap: CallbackQuery) -> events.Input:
        is_owner = self._settings.rank_of(tap.from_user.id) is Rank.OWNER
        if tap.message is None or not self._is_ours(tap.message.chat.id) or not is_owner:
            return UpdateIgnored(f"user {tap.from_user.id:d} may not decide")
        place = (
            _place_of(tap.message) if isinstance(tap.message, Message) else Place(int(tap.message.chat.id))
        )
        return buttons.meaning(tap.data or "", place, self._seats) or UpdateIgnored("it is no button of ours")

    def _read_typed_tap(self, message: Message, said: events.Input) -> events.Input | None:
        """An owner's reply in the words of one button of the bot's message that it answers."""
        asked = message.reply_to_message
        if (
            not (isinstance(said, UserMessageReceived) and said.rank is Rank.OWNER and message.text)
            or said.forwarded
        ):
            return None
        if not (asked and asked.reply_markup and asked.from_user and asked.from_user.id == self._bot_id):
            return None
        offered = (button for row in asked.reply_markup.inline_keyboard for button in row)
        named = [button for button in offered if _folded(button.text) == _folded(message.text)]
        if len(named) != 1:
            return None
        return buttons.meaning(str(named[0].callback_data), said.place, self._seats)


def _place_of(message: Message) -> Place:
    # A reply in General has a thread id too.
    return Place(
        int(message.chat.id), int(message.message_thread_id or 0) if message.is_topic_message else None
    )


def _folded(words: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", words).casefold().split()).rstrip(".。 ")
