"""Bot API methods for pins. Any number of messages can be pinned, each in its own topic."""

from .chat_methods import find_chat, may
from .message_methods import find_message
from .model import Json, Message
from .params import integer
from .refusals import bad_request
from .state import Chat, Forum


def pin_chat_message(forum: Forum, params: Json) -> bool:
    chat, message = find_message(forum, params, "pin")
    _check_change(forum, chat, message, pinned=True)
    chat.pin(message, forum.bot, silent=params.get("disable_notification", False))
    return True


def unpin_chat_message(forum: Forum, params: Json) -> bool:
    chat = find_chat(forum, params)
    message_id = integer(params, "message_id")
    if (message := chat.message(message_id) if message_id > 0 else chat.newest_pinned()) is None:
        raise bad_request("message to unpin not found")
    _check_change(forum, chat, message, pinned=False)
    chat.unpin(message)
    return True


def _check_change(forum: Forum, chat: Chat, message: Message, *, pinned: bool) -> None:
    if not may(forum, chat, "can_pin_messages"):
        raise bad_request("not enough rights to manage pinned messages in the chat")
    if message.service:
        raise bad_request("service messages can't be pinned")
    if message.pinned == pinned:
        raise bad_request("CHAT_NOT_MODIFIED")
