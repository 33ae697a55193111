"""Bot API methods about the bot, its updates and its chats."""

import re

from . import shapes
from .model import Json
from .params import integer
from .refusals import Migrated, Refusal, bad_request
from .state import Chat, Forum

MAX_BATCH = 100
MAX_POLL_SECONDS = 50


def find_chat(forum: Forum, params: Json) -> Chat:
    if "chat_id" not in params:
        raise bad_request("chat_id is empty")
    # Inside a JSON object, an id may still be a string.
    chat_id = int(given) if re.fullmatch(r"-?[0-9]{1,19}", given := str(params["chat_id"])) else 0
    # Whoever the bot has met in the group has a private chat, even if nothing was ever said there.
    if (member := forum.members.get(chat_id)) and not member.is_bot:
        return forum.private(member)
    if (chat := forum.chats.get(chat_id)) is None:
        raise bad_request("chat not found")
    if chat.id != chat_id:
        raise Migrated(chat.id)
    return chat


def check_started(chat: Chat) -> None:
    if chat.is_private and not chat.has_heard_a_person:
        raise Refusal(403, "Forbidden: bot can't initiate conversation with a user")


def may(forum: Forum, chat: Chat, right: str) -> bool:
    """Rights belong to the group. A private chat needs none."""
    return chat.is_private or right in forum.rights


def get_me(forum: Forum, params: Json) -> Json:
    return shapes.user(forum.bot) | {
        "can_join_groups": True,
        "can_read_all_group_messages": False,
        "supports_inline_queries": False,
        "has_topics_enabled": forum.private_topics,
    }


async def get_updates(forum: Forum, params: Json) -> list[Json]:
    if isinstance(allowed := params.get("allowed_updates"), list):
        forum.updates.allowed = [str(kind) for kind in allowed]
    return await forum.updates.poll(
        offset=integer(params, "offset"),
        limit=min(max(integer(params, "limit", MAX_BATCH), 1), MAX_BATCH),
        timeout=min(max(integer(params, "timeout"), 0), MAX_POLL_SECONDS),
    )


def get_webhook_info(forum: Forum, params: Json) -> Json:
    info = {"url": "", "has_custom_certificate": False, "pending_update_count": len(forum.updates)}
    return info | ({"allowed_updates": forum.updates.allowed} if forum.updates.allowed else {})


def delete_webhook(forum: Forum, params: Json) -> bool:
    if params.get("drop_pending_updates"):
        forum.updates.keep_last(0)
    return True


def get_chat(forum: Forum, params: Json) -> Json:
    chat = find_chat(forum, params)
    return shapes.full_chat(chat.peer, chat.newest_pinned())


def get_chat_member(forum: Forum, params: Json) -> Json:
    if (user_id := integer(params, "user_id")) <= 0:
        raise bad_request("invalid user_id specified")
    chat = find_chat(forum, params)
    if user_id not in chat.members:
        raise bad_request("member not found")
    if chat.is_private:
        return {"user": shapes.user(chat.members[user_id]), "status": "member"}
    return shapes.member(chat.members[user_id], forum.rights)
