"""The Bot API endpoint. Every request is recorded in `forum.calls`, and is applied whole or not at all."""

import asyncio
import inspect
import secrets
import time
from collections.abc import Callable

from aiohttp import web

from . import (
    chat_methods,
    command_methods,
    file_methods,
    media_methods,
    message_methods,
    pin_methods,
    topic_methods,
)
from .faults import Drop, Fail, Garbage, Hang
from .model import Call, Json
from .params import read_params
from .refusals import Refusal, not_modelled
from .state import Forum

NO_REPLY = 0
DOWNLOAD = "download"

METHODS: dict[str, Callable[[Forum, Json], object]] = {
    "getMe": chat_methods.get_me,
    "getUpdates": chat_methods.get_updates,
    "getWebhookInfo": chat_methods.get_webhook_info,
    "deleteWebhook": chat_methods.delete_webhook,
    "getChat": chat_methods.get_chat,
    "getChatMember": chat_methods.get_chat_member,
    "getFile": file_methods.get_file,
    "setMyCommands": command_methods.set_my_commands,
    "getMyCommands": command_methods.get_my_commands,
    "sendMessage": message_methods.send_message,
    "sendDocument": media_methods.send_document,
    "sendPhoto": media_methods.send_photo,
    "editMessageCaption": media_methods.edit_message_caption,
    "editMessageMedia": media_methods.edit_message_media,
    "editMessageText": message_methods.edit_message_text,
    "editMessageReplyMarkup": message_methods.edit_message_reply_markup,
    "deleteMessage": message_methods.delete_message,
    "setMessageReaction": message_methods.set_message_reaction,
    "answerCallbackQuery": message_methods.answer_callback_query,
    "sendChatAction": message_methods.send_chat_action,
    "pinChatMessage": pin_methods.pin_chat_message,
    "unpinChatMessage": pin_methods.unpin_chat_message,
    "createForumTopic": topic_methods.create_forum_topic,
    "editForumTopic": topic_methods.edit_forum_topic,
    "closeForumTopic": topic_methods.close_forum_topic,
    "reopenForumTopic": topic_methods.reopen_forum_topic,
    "deleteForumTopic": topic_methods.delete_forum_topic,
}
# Real methods that a forum bot is likely to try. Clients take a 404 for a wrong token, which would mislead.
_UNMODELLED_METHODS = (
    "copyMessage", "deleteMessages", "deleteMyCommands", "editGeneralForumTopic", "forwardMessage",
    "getChatAdministrators", "sendAnimation", "sendAudio", "sendMediaGroup", "sendMessageDraft",
    "sendPoll", "sendRichMessage", "sendSticker", "sendVideo", "sendVideoNote", "sendVoice", "setWebhook",
    "unpinAllChatMessages", "unpinAllForumTopicMessages",
)  # fmt: skip
_UNMODELLED_PARAMS = (
    "allow_paid_broadcast", "business_connection_id", "direct_messages_topic_id",
    "ephemeral_message_parameters", "has_spoiler", "icon_custom_emoji_id", "inline_message_id",
    "language_code", "message_effect_id", "parse_mode", "protect_content", "receiver_user_id", "rich_message",
    "show_caption_above_media", "suggested_post_parameters", "thumbnail", "url",
)  # fmt: skip
_SPELLING = {name.lower(): name for name in (*METHODS, *_UNMODELLED_METHODS)}


class BotApi:
    def __init__(self, forum: Forum) -> None:
        self._forum = forum

    def routes(self) -> list[web.RouteDef]:
        methods = [route("/bot{token}/{method}", self._handle) for route in (web.get, web.post)]
        return [*methods, web.get("/file/bot{token}/{file_path:.+}", self._handle)]

    async def _handle(self, request: web.Request) -> web.Response:
        method = request.match_info.get("method", DOWNLOAD)
        call = Call(_SPELLING.get(method.lower(), method), {}, time.perf_counter())
        status = NO_REPLY
        try:
            response = await self._answer(request, call)
            if _is_connected(request):
                status = response.status
            return response
        finally:
            call.status = status
            self._forum.changed.notify()

    async def _answer(self, request: web.Request, call: Call) -> web.Response:
        try:
            call.params = await self._params(request)
        except Refusal as refusal:
            return _refuse(refusal)
        finally:
            # Recorded only now, so that a predicate never meets a call without its parameters.
            self._forum.calls.append(call)
            self._forum.changed.notify()
        token = request.match_info["token"].encode(errors="replace")
        if not secrets.compare_digest(token, self._forum.token.encode()):
            return _refuse(Refusal(401, "Unauthorized"))

        match self._forum.faults.take(call.method, call.params):
            case None:
                return await self._apply(call)
            case Fail() as fail:
                return _refuse(fail.refusal())
            case Garbage(status):
                page = f"<html><body><h1>{status}</h1></body></html>"
                return web.Response(status=status, text=page, content_type="text/html")
            case Drop(after_effect):
                if after_effect:
                    await self._apply(call)
                if request.transport is not None:
                    request.transport.close()
                return web.Response()
            case Hang(after_effect):
                # Taken first, because the faults may be cleared while a long poll waits.
                cleared = self._forum.faults.cleared
                response = await self._apply(call) if after_effect else None
                await cleared.wait()
                if response is not None:
                    return response
                # A client killed just before the faults were cleared is noticed one turn of the loop later.
                await asyncio.sleep(0)
                return await self._apply(call) if _is_connected(request) else web.Response()

    async def _params(self, request: web.Request) -> Json:
        if (path := request.match_info.get("file_path")) is None:
            return await read_params(request)
        media = self._forum.file_paths.get(path)
        return {"file_path": path, "file_id": media.file_id if media else None}

    async def _apply(self, call: Call) -> web.Response:
        if call.method == DOWNLOAD:
            media = self._forum.file_paths.get(call.params.get("file_path", ""))
            return file_methods.streamed(media, {}) if media else _refuse(Refusal(404, "Not Found"))
        try:
            result = _method(call)(self._forum, call.params)
            if inspect.isawaitable(result):
                result = await result
        except Refusal as refusal:
            return _refuse(refusal)
        return web.json_response({"ok": True, "result": result})


def _method(call: Call) -> Callable[[Forum, Json], object]:
    if call.method in _UNMODELLED_METHODS:
        raise not_modelled(call.method)
    if call.method not in METHODS:
        raise Refusal(404, "Not Found: method not found")
    for name in _UNMODELLED_PARAMS:
        if call.params.get(name):
            raise not_modelled(name)
    return METHODS[call.method]


def _refuse(refusal: Refusal) -> web.Response:
    headers = {} if refusal.retry_after is None else {"Retry-After": str(refusal.retry_after)}
    return web.json_response(refusal.body(), status=refusal.code, headers=headers)


def _is_connected(request: web.Request) -> bool:
    return request.transport is not None and not request.transport.is_closing()
