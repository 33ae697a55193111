"""Bot API methods about the bot, its updates and its one chat. Any other chat does not exist."""

from . import shapes
from .model import Json
from .params import integer
from .refusals import bad_request
from .state import Forum

MAX_BATCH = 100
MAX_POLL_SECONDS = 50


def check_chat(forum: Forum, params: Json) -> None:
    if "chat_id" not in params:
        raise bad_request("chat_id is empty")
    if params["chat_id"] != forum.chat_id:
        raise bad_request("chat not found")


def get_me(forum: Forum, params: Json) -> Json:
    return shapes.user(forum.bot) | {
        "can_join_groups": True,
        "can_read_all_group_messages": False,
        "supports_inline_queries": False,
        "has_topics_enabled": False,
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
    check_chat(forum, params)
    return shapes.full_chat(forum.newest_pinned())


def get_chat_member(forum: Forum, params: Json) -> Json:
    if (user_id := integer(params, "user_id")) <= 0:
        raise bad_request("invalid user_id specified")
    check_chat(forum, params)
    if user_id not in forum.members:
        raise bad_request("member not found")
    return shapes.member(forum.members[user_id], forum.rights)
