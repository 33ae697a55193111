"""One chat's topics and messages, and the changes to them. A caller has done its own checks already.

Every change goes through `publish`, so the bot, the page and `until` never see different chats.
"""

from collections.abc import Callable

from . import shapes
from .flood import FloodLimit
from .media import Media, files_of
from .model import Change, Json, Message, Peer, Topic, User
from .updates import UpdateQueue
from .wakeup import Wakeup


class Hub:
    """What the bot's chats have in common."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.changed = Wakeup()
        self.updates = UpdateQueue(clock, self.changed)
        # By file_id. As in Telegram, a file outlives its message.
        self.files: dict[str, Media] = {}


class ChatLog:
    def __init__(self, hub: Hub, peer: Peer, person: User, flood: FloodLimit) -> None:
        self.hub = hub
        self.peer = peer
        self.flood = flood
        self.topics: dict[int, Topic] = {}
        self.watchers: list[Callable[[Change], None]] = []
        self.members = {user.id: user for user in (person, shapes.BOT)}
        self.has_heard_a_person = False
        self._by_id: dict[int, Message] = {}
        self._by_topic: dict[int | None, dict[int, Message]] = {None: {}}
        self._last_message_id = 1  # Id 1 belongs to General.

    @property
    def id(self) -> int:
        return self.peer.id

    @property
    def is_private(self) -> bool:
        return self.peer.kind == "private"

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

    def publish(self, change: Change) -> None:
        if isinstance(change, Message) and change.media:
            self.hub.files |= {file.file_id: file for file in files_of(change.media)}
        for watcher in self.watchers:
            watcher(change)
        self.hub.changed.notify()

    def draft(self, sender: User, topic: int | None, text: str = "") -> Message:
        self._last_message_id += 1
        return Message(self._last_message_id, topic, sender, text, int(self.hub.clock()), chat=self.peer)

    def post(self, message: Message) -> None:
        self._by_id[message.id] = self._by_topic[message.topic][message.id] = message
        self.members.setdefault(message.sender.id, message.sender)
        self.has_heard_a_person |= not message.sender.is_bot
        # A bot hears the service messages that it caused, but never its own words.
        if message.service or message.sender != shapes.BOT:
            self.hub.updates.offer("message", shapes.message(message, self.topics))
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

    def become(self, peer: Peer, sender: User) -> None:
        """Start afresh as another chat. A service message ends the old one, and another opens the new."""
        farewell = self.draft(sender, None)
        farewell.service = {"migrate_to_chat_id": peer.id}
        self.post(farewell)
        for message in list(self._by_id.values()):
            self.remove(message)
        self.peer, self._last_message_id = peer, 0
        greeting = self.draft(shapes.ANONYMOUS_ADMIN, None)
        greeting.service = {"migrate_from_chat_id": farewell.chat.id}
        self.post(greeting)

    def _announce(self, topic: Topic, sender: User, service: Json) -> None:
        message = self.draft(sender, topic.id)
        message.service = service
        self.publish(topic)
        self.post(message)
