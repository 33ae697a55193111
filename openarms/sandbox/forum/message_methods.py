"""Bot API methods for messages. Only a send or an edit that takes effect spends the flood budget."""

from . import shapes
from .chat_methods import check_started, find_chat, may
from .keyboards import inline_keyboard
from .model import Json, Media, Message, Typing
from .params import integer
from .refusals import bad_request, not_modelled
from .state import Chat, Forum
from .text import formatted_text, utf16_length
from .topic_methods import may_manage

DELETABLE_SECONDS = 48 * 3600
MAX_CALLBACK_ANSWER = 200
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same "
    "as a current content and reply markup of the message"
)

_CHAT_ACTIONS = frozenset({
    "choose_sticker", "find_location", "record_video", "record_video_note", "record_voice", "typing",
    "upload_document", "upload_photo", "upload_video", "upload_video_note", "upload_voice",
})  # fmt: skip
_REACTIONS = frozenset({
    *"👍👎❤🔥🥰👏😁🤔🤯😱🤬😢🎉🤩🤮💩🙏👌🕊🤡🥱🥴😍🐳🌚🌭💯🤣⚡🍌🏆💔🤨😐🍓",
    *"🍾💋🖕😈😴😭🤓👻👀🎃🙈😇😨🤝✍🤗🫡🎅🎄☃💅🤪🗿🆒💘🙉🦄😘💊🙊😎👾🤷😡",
    "❤\u200d🔥", "👨\u200d💻", "🤷\u200d♂", "🤷\u200d♀",
})  # fmt: skip


def find_message(forum: Forum, params: Json, verb: str) -> tuple[Chat, Message]:
    chat = find_chat(forum, params)
    if (message := chat.message(integer(params, "message_id"))) is None:
        raise bad_request(f"message to {verb} not found")
    return chat, message


def send_message(forum: Forum, params: Json) -> Json:
    chat = find_chat(forum, params)
    return send(forum, chat, params, *_text(params, too_long="message is too long"))


def edit_message_text(forum: Forum, params: Json) -> Json:
    chat, message = own_message(forum, params)
    if message.media:
        raise bad_request("there is no text in the message to edit")
    return edit(chat, params, message, *_text(params, too_long="MESSAGE_TOO_LONG"))


def edit_message_reply_markup(forum: Forum, params: Json) -> Json:
    chat, message = own_message(forum, params)
    return edit(chat, params, message, message.text, message.entities, message.media)


def delete_message(forum: Forum, params: Json) -> bool:
    chat, message = find_message(forum, params, "delete")
    is_own = message.sender == forum.bot and message.service is None
    too_old = forum.clock() - message.date >= DELETABLE_SECONDS
    opens_a_topic = message.id == message.topic
    if too_old or opens_a_topic or not (is_own or may(forum, chat, "can_delete_messages")):
        raise bad_request("message can't be deleted")
    chat.remove(message)
    return True


def set_message_reaction(forum: Forum, params: Json) -> bool:
    chat, message = find_message(forum, params, "react")
    reactions = params.get("reaction", [])
    if not isinstance(reactions, list) or not all(isinstance(reaction, dict) for reaction in reactions):
        raise bad_request("can't parse reaction types JSON object")
    if len(reactions) > 1:
        raise bad_request("REACTIONS_TOO_MANY")
    emoji = None
    if reactions:
        # The same emoji is written with and without a variation selector.
        emoji = str(reactions[0].get("emoji")).replace("\ufe0f", "")
        if reactions[0].get("type") != "emoji" or emoji not in _REACTIONS:
            raise bad_request("REACTION_INVALID")
    message.reaction = emoji
    chat.publish(message)
    return True


def answer_callback_query(forum: Forum, params: Json) -> bool:
    text = params.get("text", "")
    if utf16_length(text) > MAX_CALLBACK_ANSWER:
        raise bad_request("MESSAGE_TOO_LONG")
    if (tap := forum.take_open_tap(params.get("callback_query_id", ""))) is None:
        raise bad_request("query is too old and response timeout expired or query ID is invalid")
    tap.answer, tap.alert = text, params.get("show_alert", False)
    forum.publish(tap)
    return True


def send_chat_action(forum: Forum, params: Json) -> bool:
    """Telegram accepts this for a deleted topic too, so the topic is not looked up."""
    chat = find_chat(forum, params)
    if params.get("action") not in _CHAT_ACTIONS:
        raise bad_request("wrong parameter action in request")
    check_started(chat)
    topic = integer(params, "message_thread_id") or None
    forum.typing.append((chat.id, topic))
    chat.publish(Typing(topic))
    return True


def _text(params: Json, *, too_long: str) -> tuple[str, list[Json]]:
    return formatted_text(params.get("text", ""), params.get("entities", []), too_long=too_long)


def send(
    forum: Forum, chat: Chat, params: Json, text: str, entities: list[Json], media: Media | None = None
) -> Json:
    check_started(chat)
    keyboard = inline_keyboard(params.get("reply_markup"))
    topic = integer(params, "message_thread_id") or None
    if topic is not None and topic not in chat.topics:
        raise bad_request("message thread not found")
    if replied := _replied_message(chat, params):
        if topic not in (None, replied.topic):
            raise not_modelled("replies across topics")
        topic = replied.topic
    if topic is not None and chat.topics[topic].closed and not may_manage(forum, chat, chat.topics[topic]):
        raise bad_request("TOPIC_CLOSED")
    chat.flood.spend()
    message = chat.draft(forum.bot, topic, text)
    message.entities, message.keyboard, message.reply_to = entities, keyboard, replied
    message.silent = params.get("disable_notification", False)
    message.media = media
    chat.post(message)
    return shapes.message(message, chat.topics)


def edit(
    chat: Chat, params: Json, message: Message, text: str, entities: list[Json], media: Media | None = None
) -> Json:
    # An edit that names no keyboard removes the one that is there.
    keyboard = inline_keyboard(params.get("reply_markup"))
    if (text, entities, keyboard, media) == (message.text, message.entities, message.keyboard, message.media):
        raise bad_request(NOT_MODIFIED)
    chat.flood.spend()
    if message.media:
        # A screen that is redrawn all day must not keep every picture.
        chat.hub.files.pop(message.media.file_id, None)
    message.text, message.entities, message.keyboard, message.media = text, entities, keyboard, media
    message.edit_date = int(chat.hub.clock())
    chat.publish(message)
    return shapes.message(message, chat.topics)


def own_message(forum: Forum, params: Json) -> tuple[Chat, Message]:
    chat, message = find_message(forum, params, "edit")
    if message.sender != forum.bot or message.service:
        raise bad_request("message can't be edited")
    return chat, message


def _replied_message(chat: Chat, params: Json) -> Message | None:
    older_form = {
        "message_id": integer(params, "reply_to_message_id"),
        "allow_sending_without_reply": params.get("allow_sending_without_reply"),
    }
    reply = params.get("reply_parameters", older_form)
    if not isinstance(reply, dict) or not isinstance(reply.get("message_id"), int):
        raise bad_request("can't parse reply parameters JSON object")
    if reply.get("quote"):
        raise not_modelled("quotes")
    if str(reply.get("chat_id", chat.id)) != str(chat.id):
        raise bad_request("chat not found")
    message = chat.message(reply["message_id"])
    if message is None and reply["message_id"] and not reply.get("allow_sending_without_reply"):
        raise bad_request("message to be replied not found")
    return message
