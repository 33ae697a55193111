"""The forum and the private chats beside it, and what a person can do in them.

Nothing here is thread-safe: call it from the event loop that serves it.
"""

from __future__ import annotations

import asyncio
import secrets
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from . import shapes
from .chat_log import ChatLog, Hub
from .faults import Faults
from .flood import FloodLimit
from .media import FORMATS, Document, DocumentKind, Media, Source
from .model import Call, Json, Message, Peer, Tap, Topic, User
from .photos import persons_photo
from .text import MAX_CAPTION, MAX_TEXT, clean_topic_name, find_commands, utf16_length

T = TypeVar("T")

CALLS_KEPT = 100_000
TAP_LIFETIME_SECONDS = 15
PRIVATE_WRITES_PER_MINUTE = 60
PRIVATE_BURST_SECONDS = 5


class Chat(ChatLog):
    """A chat as a person uses it. `person` is who acts when no sender is named."""

    def __init__(self, forum: Forum, hub: Hub, peer: Peer, person: User, flood: FloodLimit) -> None:
        super().__init__(hub, peer, person, flood)
        self.person = person
        self._forum = forum

    @property
    def has_topics(self) -> bool:
        return self._forum.private_topics if self.is_private else self.peer.kind == "supergroup"

    def say(
        self,
        text: str,
        topic: int | None = None,
        *,
        sender: User | None = None,
        date: float | None = None,
        reply_to: Message | None = None,
        anonymous: bool = False,
        quote: str | None = None,
        forwarded_from: str | None = None,
    ) -> Message:
        if quote is not None and not (quote and reply_to and quote in reply_to.text):
            raise ValueError("a quote is a part of the message that is answered")
        message = self._compose(text, None, topic, shapes.ANONYMOUS_ADMIN if anonymous else sender, reply_to)
        message.quote, message.forwarded_from = quote, forwarded_from
        if date is not None:
            message.date = int(date)
        self.post(message)
        return message

    def send(
        self,
        kind: DocumentKind | Literal["photo"],
        content: Source,
        topic: int | None = None,
        *,
        name: str = "",
        caption: str = "",
        album: str | int | None = None,
        sender: User | None = None,
        reply_to: Message | None = None,
        forwarded_from: str | None = None,
    ) -> Message:
        if kind not in FORMATS:
            raise ValueError(f"a file is one of {', '.join(FORMATS)}")
        if album is not None and kind in ("voice", "sticker"):
            raise ValueError(f"a {kind} cannot be in an album")
        name = name or (content.name if isinstance(content, Path) else "")
        media = persons_photo(content) if kind == "photo" else Document(name, content, kind)
        if not media.size:
            raise ValueError("a file cannot be empty")
        message = self._compose(caption, media, topic, sender, reply_to)
        message.album, message.forwarded_from = None if album is None else str(album), forwarded_from
        self.post(message)
        return message

    def edit(self, message: Message, text: str) -> None:
        """Change a person's text or caption, in whichever chat it is."""
        if message.sender == shapes.BOT or message.service or message.forwarded_from or message.deleted:
            raise ValueError("a person cannot edit that message")
        chat = self._forum.chats[message.chat.id]
        message.text = _typed(text, message.media)
        message.entities, message.edit_date = find_commands(message.text), int(self.hub.clock())
        self.hub.updates.offer("edited_message", shapes.message(message, chat.topics))
        chat.publish(message)

    def tap(self, message: Message, label: str, *, sender: User | None = None) -> Tap:
        for row in message.keyboard:
            for button in row:
                if button["text"] == label and "callback_data" in button:
                    return self._forum.press(message, button["callback_data"], sender or self.person)
        raise ValueError(f"no callback button {label!r} among {message.buttons}")

    def create_topic(self, name: str) -> int:
        if not self.has_topics:
            raise ValueError("this chat has no topics")
        return self.add_topic(self._topic_name(name), self.person, shapes.DEFAULT_ICON_COLOR).id

    def rename_topic(self, topic: int, name: str) -> None:
        self.set_topic_name(self._existing(topic), self._topic_name(name), self.person)

    def close_topic(self, topic: int) -> None:
        self._set_closed(topic, closed=True)

    def reopen_topic(self, topic: int) -> None:
        self._set_closed(topic, closed=False)

    def delete_topic(self, topic: int) -> None:
        """Remove a topic and its messages. Telegram tells the bot nothing about it."""
        removed = self._existing(topic)
        del self.topics[topic]
        for message in self._by_topic.pop(topic).values():
            message.deleted = True
            del self._by_id[message.id]
        removed.deleted = True
        self.publish(removed)

    def _set_closed(self, topic: int, *, closed: bool) -> None:
        if self.is_private or self._existing(topic).closed == closed:
            raise ValueError(f"topic {topic} cannot be {'closed' if closed else 'reopened'}")
        self.set_topic_closed(self.topics[topic], closed, self.person)

    def _compose(
        self, text: str, media: Media | None, topic: int | None, sender: User | None, reply_to: Message | None
    ) -> Message:
        text = _typed(text, media)
        if topic is not None:
            self._existing(topic)
        if reply_to is not None and (reply_to.chat, reply_to.topic) != (self.peer, topic):
            raise ValueError("a reply belongs in the topic of the message that it answers")
        if self.is_private and sender not in (None, self.person):
            raise ValueError("nobody else can write in a private chat")
        message = self.draft(sender or self.person, topic, text)
        message.entities, message.media, message.reply_to = find_commands(text), media, reply_to
        return message

    def _existing(self, topic: int) -> Topic:
        if topic not in self.topics:
            raise ValueError(f"there is no topic {topic}")
        return self.topics[topic]

    @staticmethod
    def _topic_name(name: str) -> str:
        if not (cleaned := clean_topic_name(name)):
            raise ValueError("a topic needs a name")
        return cleaned


class Forum(Chat):
    """The group, and with it the bot's whole side of Telegram."""

    def __init__(
        self,
        *,
        writes_per_minute: int = 20,
        clock: Callable[[], float] = time.time,
        basic_group: bool = False,
    ) -> None:
        peer = shapes.BASIC_GROUP if basic_group else shapes.SUPERGROUP
        # Through the attribute, which may be set later.
        hub = Hub(lambda: self.clock())  # noqa: PLW0108
        super().__init__(self, hub, peer, shapes.OWNER, FloodLimit(writes_per_minute, clock))
        self.bot = shapes.BOT
        self.owner = shapes.OWNER
        self.token = f"{self.bot.id}:{secrets.token_urlsafe(26)}"
        self.rights = {"can_manage_topics", "can_delete_messages", "can_pin_messages"}
        self.private_topics = False
        self.commands: dict[str, str] = {}  # The last list that the bot set, whatever its scope.
        self.calls: deque[Call] = deque(maxlen=CALLS_KEPT)
        self.typing: list[tuple[int, int | None]] = []
        self.faults = Faults()

        self.clock = clock
        self.changed = self.hub.changed
        self.updates = self.hub.updates
        self.chats: dict[int, Chat] = {self.id: self}  # An upgraded group is here under both of its ids.
        self.commands_by_scope: dict[str, dict[str, str]] = {}
        self.file_paths: dict[str, Media] = {}  # What getFile has made ready to download.
        self._private_rate = PRIVATE_WRITES_PER_MINUTE if writes_per_minute else 0
        self._open_taps: OrderedDict[str, Tap] = OrderedDict()

    @property
    def chat_id(self) -> int:
        return self.id

    def private(self, user: User | None = None) -> Chat:
        """A person's chat with the bot, the same one each time."""
        user = user or self.owner
        if user.id not in self.chats:
            flood = FloodLimit(self._private_rate, self.clock, PRIVATE_BURST_SECONDS)
            self.chats[user.id] = Chat(self, self.hub, Peer(user.id, "private", user.first_name), user, flood)
        return self.chats[user.id]

    def migrate(self) -> None:
        """Upgrade a basic group, as turning topics on does."""
        if self.peer != shapes.BASIC_GROUP:
            raise ValueError("only a basic group can be upgraded")
        self.chats[shapes.SUPERGROUP.id] = self
        self.become(shapes.SUPERGROUP, self.owner)

    async def until(self, predicate: Callable[[], T | None], timeout: float = 20) -> T:
        """Return the predicate's first truthy value; it is tried again after each change or call."""
        try:
            async with asyncio.timeout(timeout):
                while not (value := predicate()):
                    await self.changed.wait()
        except TimeoutError:
            latest = ", ".join(f"{call.method} {call.status}" for call in list(self.calls)[-8:])
            raise TimeoutError(f"still false after {timeout} s; latest calls: {latest or 'none'}") from None
        return value

    # The update queue, by hand

    def push_update(self, update: Json) -> int:
        """Queue any update as it is, whatever allowed_updates says, and return its id."""
        return self.updates.push(update)

    def redeliver(self, update_id: int) -> None:
        """Serve an update once more, even though the bot's offset has passed it."""
        self.updates.redeliver(update_id)

    @property
    def next_update_id(self) -> int:
        return self.updates.next_id

    @next_update_id.setter
    def next_update_id(self, update_id: int) -> None:
        self.updates.next_id = update_id

    @property
    def pending_updates(self) -> list[Json]:
        return self.updates.pending

    # Taps

    def press(self, message: Message, data: str, sender: User) -> Tap:
        self._expire_taps()
        chat = self.chats[message.chat.id]
        tap = Tap(str(secrets.randbits(63)), self.clock())
        self._open_taps[tap.id] = tap
        query = {"id": tap.id, "from": shapes.user(sender), "chat_instance": str(chat.id), "data": data}
        self.updates.offer("callback_query", query | {"message": shapes.message(message, chat.topics)})
        return tap

    def take_open_tap(self, tap_id: str) -> Tap | None:
        self._expire_taps()
        return self._open_taps.pop(tap_id, None)

    def _expire_taps(self) -> None:
        expiry = self.clock() - TAP_LIFETIME_SECONDS
        while self._open_taps and next(iter(self._open_taps.values())).date < expiry:
            self._open_taps.popitem(last=False)


def _typed(text: str, media: Media | None) -> str:
    """A person's text, or the caption of `media`, as their client would send it."""
    text = text.strip()
    if media is None:
        if not 0 < utf16_length(text) <= MAX_TEXT:
            raise ValueError(f"a message holds 1 to {MAX_TEXT} characters")
    elif utf16_length(text) > MAX_CAPTION:
        raise ValueError(f"a caption holds up to {MAX_CAPTION} characters")
    elif text and isinstance(media, Document) and media.kind == "sticker":
        raise ValueError("a sticker has no caption")
    return text
