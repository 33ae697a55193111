"""The forum's state, and what a person can do to it.

Every change goes through `publish`, so the bot, the page and `until` never see different forums.
Nothing here is thread-safe: call it from the event loop that serves it.
"""

import asyncio
import secrets
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import TypeVar

from . import shapes
from .faults import Faults
from .flood import FloodLimit
from .model import Call, Change, Json, Message, Tap, Topic, User
from .text import MAX_TEXT, clean_topic_name, find_commands, utf16_length
from .updates import UpdateQueue
from .wakeup import Wakeup

T = TypeVar("T")

CALLS_KEPT = 100_000
TAP_LIFETIME_SECONDS = 15


class Forum:
    def __init__(self, *, writes_per_minute: int = 20, clock: Callable[[], float] = time.time) -> None:
        self.bot = shapes.BOT
        self.owner = shapes.OWNER
        self.chat_id = shapes.CHAT_ID
        self.token = f"{self.bot.id}:{secrets.token_urlsafe(26)}"
        self.rights = {"can_manage_topics", "can_delete_messages", "can_pin_messages"}
        self.topics: dict[int, Topic] = {}
        self.commands: dict[str, str] = {}  # The last list that the bot set, whatever its scope.
        self.calls: deque[Call] = deque(maxlen=CALLS_KEPT)
        self.faults = Faults()

        self.clock = clock
        self.changed = Wakeup()
        self.watchers: list[Callable[[Change], None]] = []
        self.updates = UpdateQueue(clock, self.changed)
        self.flood = FloodLimit(writes_per_minute, clock)
        self.members = {user.id: user for user in (self.owner, self.bot)}
        self.commands_by_scope: dict[str, dict[str, str]] = {}
        self._by_id: dict[int, Message] = {}
        self._by_topic: dict[int | None, dict[int, Message]] = {None: {}}
        self._open_taps: OrderedDict[str, Tap] = OrderedDict()
        self._last_message_id = 1  # Id 1 belongs to General.

    # Reading

    def topic_named(self, name: str) -> int | None:
        return next((topic.id for topic in self.topics.values() if topic.name == name), None)

    def messages(self, topic: int | None = None) -> list[Message]:
        """The messages now in a topic (None is General), oldest first, without service messages."""
        return [message for message in self._by_topic.get(topic, {}).values() if message.service is None]

    def message(self, message_id: int) -> Message | None:
        return self._by_id.get(message_id)

    def newest_pinned(self) -> Message | None:
        """Of the pinned messages in all topics, the one sent last, whenever it was pinned."""
        return next((message for message in reversed(self._by_id.values()) if message.pinned), None)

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

    # What a person does

    def say(
        self,
        text: str,
        topic: int | None = None,
        *,
        sender: User | None = None,
        date: float | None = None,
        reply_to: Message | None = None,
        anonymous: bool = False,
    ) -> Message:
        text = text.strip()
        if not 0 < utf16_length(text) <= MAX_TEXT:
            raise ValueError(f"a message holds 1 to {MAX_TEXT} characters")
        if topic is not None:
            self._existing(topic)
        if reply_to is not None and reply_to.topic != topic:
            raise ValueError("a reply belongs in the topic of the message that it answers")
        message = self.draft(shapes.ANONYMOUS_ADMIN if anonymous else sender or self.owner, topic, text)
        message.entities = find_commands(text)
        message.reply_to = reply_to
        if date is not None:
            message.date = int(date)
        self.post(message)
        return message

    def tap(self, message: Message, label: str, *, sender: User | None = None) -> Tap:
        for row in message.keyboard:
            for button in row:
                if button["text"] == label and "callback_data" in button:
                    return self.press(message, button["callback_data"], sender or self.owner)
        raise ValueError(f"no callback button {label!r} among {message.buttons}")

    def create_topic(self, name: str) -> int:
        return self.add_topic(self._topic_name(name), self.owner, shapes.DEFAULT_ICON_COLOR).id

    def rename_topic(self, topic: int, name: str) -> None:
        self.set_topic_name(self._existing(topic), self._topic_name(name), self.owner)

    def delete_topic(self, topic: int) -> None:
        """Remove a topic and its messages. Telegram tells the bot nothing about it."""
        removed = self._existing(topic)
        del self.topics[topic]
        for message in self._by_topic.pop(topic).values():
            message.deleted = True
            del self._by_id[message.id]
        removed.deleted = True
        self.publish(removed)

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

    # Changes that the Bot API and the page make too, once they have done their own checks

    def publish(self, change: Change) -> None:
        for watcher in self.watchers:
            watcher(change)
        self.changed.notify()

    def draft(self, sender: User, topic: int | None, text: str = "") -> Message:
        self._last_message_id += 1
        return Message(self._last_message_id, topic, sender, text, int(self.clock()))

    def post(self, message: Message) -> None:
        self._by_id[message.id] = self._by_topic[message.topic][message.id] = message
        self.members.setdefault(message.sender.id, message.sender)
        # A bot hears the service messages that it caused, but never its own words.
        if message.service or message.sender != self.bot:
            self.updates.offer("message", shapes.message(message, self.topics))
        self.publish(message)

    def remove(self, message: Message) -> None:
        del self._by_id[message.id], self._by_topic[message.topic][message.id]
        message.deleted = True
        self.publish(message)

    def add_topic(self, name: str, creator: User, icon_color: int) -> Topic:
        creation = self.draft(creator, None)
        creation.topic = creation.id
        creation.service = {"forum_topic_created": {"name": name, "icon_color": icon_color}}
        topic = self.topics[creation.id] = Topic(creation.id, name, creation)
        self._by_topic[topic.id] = {}
        self.publish(topic)
        self.post(creation)
        return topic

    def set_topic_name(self, topic: Topic, name: str, sender: User) -> None:
        topic.name = name
        self._announce(topic, sender, {"forum_topic_edited": {"name": name}})

    def set_topic_closed(self, topic: Topic, closed: bool, sender: User) -> None:
        topic.closed = closed
        self._announce(topic, sender, {"forum_topic_closed" if closed else "forum_topic_reopened": {}})

    def pin(self, message: Message, sender: User, *, silent: bool) -> None:
        message.pinned = True
        notice = self.draft(sender, message.topic)
        notice.service, notice.silent = shapes.pin_notice(message), silent
        self.publish(message)
        self.post(notice)

    def unpin(self, message: Message) -> None:
        """Telegram has no service message for this."""
        message.pinned = False
        self.publish(message)

    def press(self, message: Message, data: str, sender: User) -> Tap:
        self._expire_taps()
        tap = Tap(str(secrets.randbits(63)), self.clock())
        self._open_taps[tap.id] = tap
        query = {"id": tap.id, "from": shapes.user(sender), "chat_instance": str(self.chat_id), "data": data}
        self.updates.offer("callback_query", query | {"message": shapes.message(message, self.topics)})
        return tap

    def take_open_tap(self, tap_id: str) -> Tap | None:
        self._expire_taps()
        return self._open_taps.pop(tap_id, None)

    def _expire_taps(self) -> None:
        expiry = self.clock() - TAP_LIFETIME_SECONDS
        while self._open_taps and next(iter(self._open_taps.values())).date < expiry:
            self._open_taps.popitem(last=False)

    def _announce(self, topic: Topic, sender: User, service: Json) -> None:
        message = self.draft(sender, topic.id)
        message.service = service
        self.publish(topic)
        self.post(message)

    def _existing(self, topic: int) -> Topic:
        if topic not in self.topics:
            raise ValueError(f"there is no topic {topic}")
        return self.topics[topic]

    @staticmethod
    def _topic_name(name: str) -> str:
        if not (cleaned := clean_topic_name(name)):
            raise ValueError("a topic needs a name")
        return cleaned
