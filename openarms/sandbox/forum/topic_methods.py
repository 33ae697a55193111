"""Bot API methods for topics. Without can_manage_topics, the bot may change only the topics it made."""

from . import shapes
from .chat_methods import check_started, find_chat, may
from .model import Json, Topic
from .params import integer
from .refusals import bad_request
from .state import Chat, Forum
from .text import clean_topic_name


def may_manage(forum: Forum, chat: Chat, topic: Topic) -> bool:
    return may(forum, chat, "can_manage_topics") or topic.creation.sender == forum.bot


def create_forum_topic(forum: Forum, params: Json) -> Json:
    chat = _chat_with_topics(forum, params)
    if not may(forum, chat, "can_manage_topics"):
        raise bad_request("not enough rights to create a topic")
    name = _name(params)
    icon_color = integer(params, "icon_color", shapes.DEFAULT_ICON_COLOR)
    chat.flood.spend()
    topic = chat.add_topic(name, forum.bot, icon_color)
    return {"message_thread_id": topic.id, "name": topic.name, "icon_color": icon_color}


def edit_forum_topic(forum: Forum, params: Json) -> bool:
    chat, topic = _topic(forum, params)
    if not may_manage(forum, chat, topic):
        raise bad_request("not enough rights to edit the topic")
    if "name" not in params:
        return True
    if (name := _name(params)) == topic.name:
        raise bad_request("TOPIC_NOT_MODIFIED")
    chat.flood.spend()
    chat.set_topic_name(topic, name, forum.bot)
    return True


def close_forum_topic(forum: Forum, params: Json) -> bool:
    return _set_closed(forum, params, closed=True)


def reopen_forum_topic(forum: Forum, params: Json) -> bool:
    return _set_closed(forum, params, closed=False)


def delete_forum_topic(forum: Forum, params: Json) -> bool:
    chat, topic = _topic(forum, params)
    if not may(forum, chat, "can_delete_messages"):
        raise bad_request("not enough rights to delete thread messages")
    chat.flood.spend()
    chat.delete_topic(topic.id)
    return True


def _set_closed(forum: Forum, params: Json, *, closed: bool) -> bool:
    if find_chat(forum, params).is_private:
        raise bad_request("the chat is not a supergroup forum")
    chat, topic = _topic(forum, params)
    if not may_manage(forum, chat, topic):
        raise bad_request("not enough rights to close or open the topic")
    if topic.closed == closed:
        raise bad_request("TOPIC_NOT_MODIFIED")
    chat.flood.spend()
    chat.set_topic_closed(topic, closed, forum.bot)
    return True


def _chat_with_topics(forum: Forum, params: Json) -> Chat:
    chat = find_chat(forum, params)
    if not chat.has_topics:
        raise bad_request("the chat is not a forum")
    check_started(chat)
    return chat


def _topic(forum: Forum, params: Json) -> tuple[Chat, Topic]:
    chat = _chat_with_topics(forum, params)
    if (topic := chat.topics.get(integer(params, "message_thread_id"))) is None:
        raise bad_request("TOPIC_ID_INVALID")
    return chat, topic


def _name(params: Json) -> str:
    if not (name := clean_topic_name(params.get("name", ""))):
        raise bad_request("title must be non-empty")
    return name
