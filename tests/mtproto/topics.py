"""The chat list, topics and history. Each method in CamelCase answers the request of that name."""

from telethon import types

from openarms.sandbox.forum.text import clean_topic_name

from . import shapes
from .shapes import GENERAL
from .wire import RpcError

DELETED_A_ROUND = 100


class Topics:
    def __init__(self, server):
        self._server, self._forum = server, server.forum
        self._made = {}
        self._pts = 1

    def check(self, peer):
        named = (getattr(peer, "channel_id", None), getattr(peer, "access_hash", None))
        if named != (shapes.channel_id(self._forum), shapes.ACCESS_HASH):
            raise RpcError("CHANNEL_INVALID")
        if not self._server.member:
            raise RpcError("CHANNEL_PRIVATE", 406)

    def once(self, random_id, post):
        """The updates for a new message, or for the one that this random_id made before."""
        if random_id not in self._made:
            self._made[random_id] = post()
        elif self._server.refuses_repeats:
            raise RpcError("RANDOM_ID_DUPLICATE", 500)
        posted = self._made[random_id]
        return self._updates(posted, types.UpdateMessageID(posted.id, random_id))

    def GetDialogs(self, request):
        server, ours = self._server, shapes.channel_id(self._forum)
        chats = [] if request.folder_id else list(range(1, server.other_chats + 1))
        if server.member and server.archived == bool(request.folder_id):
            chats.append(ours)
        start = chats.index(request.offset_peer.channel_id) + 1 if request.offset_id else 0
        page = chats[start : start + self._size(request)]
        peers = [types.PeerChannel(each) for each in page]
        content = (
            [types.Dialog(each, 1, *(0,) * 6, shapes.NO_SETTINGS, pts=1) for each in peers],
            [types.Message(1, each, shapes.date(1), "") for each in peers],
            [shapes.channel(each) for each in page],
            [],
        )
        whole = len(page) == len(chats)
        return (
            types.messages.Dialogs(*content) if whole else types.messages.DialogsSlice(len(chats), *content)
        )

    def GetForumTopics(self, request):
        self.check(request.peer)
        tops = self._tops()
        order = sorted(tops, key=lambda topic: tops[topic].id if tops[topic] else GENERAL, reverse=True)
        if request.offset_topic:
            top = self._forum.message(request.offset_id)
            # An offset whose parts do not belong together gives a wrong page, and no error.
            if top and request.offset_date != shapes.date(top.date):
                order = []
            order = [each for each in order if (tops[each].id if tops[each] else GENERAL) < request.offset_id]
        return self._listing(order[: self._size(request)], len(tops))

    def GetForumTopicsByID(self, request):
        self.check(request.peer)
        return self._listing(request.topics, len(request.topics))

    def GetReplies(self, request):
        self.check(request.peer)
        if request.msg_id == GENERAL and self._server.general_is_a_thread:
            return self._page(request, self._in(None))
        if request.msg_id not in self._forum.topics:
            raise RpcError("TOPIC_ID_INVALID")
        return self._page(request, self._in(request.msg_id))

    def GetHistory(self, request):
        self.check(request.peer)
        return self._page(
            request, [each for topic in (None, *self._forum.topics) for each in self._in(topic)]
        )

    def GetMessages(self, request):
        self.check(request.channel)
        found = [message for each in request.id if (message := self._forum.message(each.id))]
        page = self._messages(found, len(found))
        page.messages += [
            types.MessageEmpty(each.id, None) for each in request.id if not self._forum.message(each.id)
        ]
        return page

    def DeleteMessages(self, request):
        self.check(request.channel)
        for message in filter(None, map(self._forum.message, request.id)):
            self._forum.remove(message)
        return types.messages.AffectedMessages(1, 0)

    def CreateForumTopic(self, request):
        self.check(request.peer)
        self._need_rights()
        title = self._title(request)
        return self.once(
            request.random_id, lambda: self._forum.topics[self._forum.create_topic(title)].creation
        )

    def EditForumTopic(self, request):
        topic = self._existing(request.peer, request.topic_id)
        if request.title is not None and request.closed is not None:
            raise RpcError("TOPIC_CLOSE_SEPARATELY")
        if request.title is not None and self._title(request) != topic.name:
            self._forum.rename_topic(topic.id, request.title)
        elif request.closed not in (None, topic.closed):
            self._forum.set_topic_closed(topic, request.closed, self._forum.owner)
        else:
            raise RpcError("TOPIC_NOT_MODIFIED")
        return self._updates(self._in(topic.id)[-1])

    def DeleteTopicHistory(self, request):
        topic = self._existing(request.peer, request.top_msg_id)
        messages = self._forum.messages(topic.id)
        if (left := len(messages) - DELETED_A_ROUND) > 0:
            for message in messages[left:]:
                self._forum.remove(message)
        else:
            self._forum.delete_topic(topic.id)
        return types.messages.AffectedHistory(1, 0, max(left, 0))

    def _need_rights(self):
        if not self._server.admin:
            raise RpcError("CHAT_ADMIN_REQUIRED")

    def _existing(self, peer, topic):
        self.check(peer)
        if topic not in self._forum.topics:
            raise RpcError("TOPIC_ID_INVALID")
        self._need_rights()
        return self._forum.topics[topic]

    def _title(self, request):
        if not (title := clean_topic_name(request.title)):
            raise RpcError("TOPIC_TITLE_EMPTY")
        return title

    def _size(self, request):
        return min(request.limit, self._server.page_size)

    def _in(self, topic):
        """With its service messages, which `Forum.messages` leaves out."""
        return list(self._forum._by_topic[topic].values())

    def _tops(self):
        return {
            topic or GENERAL: next(reversed(self._in(topic)), None) for topic in (None, *self._forum.topics)
        }

    def _listing(self, wanted, count):
        tops, topics = self._tops(), []
        for number in wanted:
            top = tops[number].id if tops.get(number) else GENERAL
            if topic := self._forum.topics.get(number):
                topics.append(shapes.topic(self._forum, number, topic.name, top, closed=topic.closed))
            elif number == GENERAL:
                topics.append(shapes.topic(self._forum, number, "General", top))
            else:
                topics.append(types.ForumTopicDeleted(number))
        page = self._messages([tops[number] for number in wanted if tops.get(number)], count)
        return types.messages.ForumTopics(count, topics, page.messages, page.chats, page.users, self._pts)

    def _page(self, request, messages):
        older = [each for each in messages if not request.offset_id or each.id < request.offset_id]
        older.sort(key=lambda each: each.id, reverse=True)
        return self._messages(older[: self._size(request)], len(messages))

    def _messages(self, messages, count):
        shaped = [shapes.message(self._forum, each) for each in messages]
        return types.messages.ChannelMessages(
            self._pts, count, shaped, [], **shapes.named_in(self._forum, messages)
        )

    def _updates(self, posted, *first):
        self._pts += 1
        update = types.UpdateNewChannelMessage(shapes.message(self._forum, posted), self._pts, 1)
        named = shapes.named_in(self._forum, [posted])
        return types.Updates([*first, update], date=shapes.date(posted.date), seq=0, **named)
