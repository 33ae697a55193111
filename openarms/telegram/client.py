"""The Bot API client, and what its errors mean for a write."""

import ssl
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import cache
from urllib.parse import urlsplit

import httpx
from telegram import Bot, InlineKeyboardMarkup, LinkPreviewOptions
from telegram.error import BadRequest
from telegram.request import HTTPXRequest
from telegram.warnings import PTBUserWarning

from openarms.config import Settings
from openarms.core.fleet import Place
from openarms.errors import Problem

# A reply that is given up on means a message sent twice, so the wait is generous.
_TIMEOUT_SECONDS = 30
# The ids of supergroups lie below this, and those of basic groups above.
SUPERGROUPS_BELOW = -(10**12)
# How long the service message of a topic that was made after all may take to arrive.
ADOPTION_SECONDS = 3
# A preview would have Telegram fetch any address that an agent writes.
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)

# These hold for the whole chat until a person mends something, and say nothing against the message.
_CHAT_TROUBLE = ("chat not found", "rights", "chat_write_forbidden", "chat_restricted", "not a forum")
_TOPIC_GONE = ("message thread not found", "topic_deleted", "topic_id_invalid")


@asynccontextmanager
async def open_bot(settings: Settings) -> AsyncIterator[Bot]:
    """The bot is not asked who it is, so that the daemon starts while Telegram is out of reach."""
    # Updates are fetched raw on purpose: the typed call fails a whole batch on one bad update.
    warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'", PTBUserWarning)
    warnings.filterwarnings("ignore", ".*retry_after", PTBUserWarning)
    try:
        request = HTTPXRequest(
            read_timeout=_TIMEOUT_SECONDS,
            write_timeout=_TIMEOUT_SECONDS,
            connect_timeout=10,
            httpx_kwargs={"trust_env": not is_local(settings), "verify": tls()},
        )
    except ValueError:
        raise Problem(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http or socks5 address."
        ) from None
    async with request:
        url = f"{settings.telegram_api_url}/bot"
        yield Bot(settings.telegram_bot_token, url, request=request, get_updates_request=request)


def is_local(settings: Settings) -> bool:
    """A proxy from the environment could not reach a server on this machine."""
    return urlsplit(settings.telegram_api_url).hostname in ("127.0.0.1", "::1", "localhost")


@cache
def tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def retry_after(error: Exception) -> float:
    """The wait that Telegram has asked for, or 0."""
    wait = getattr(error, "retry_after", None) or 0
    return wait.total_seconds() if isinstance(wait, timedelta) else float(wait)


async def post(bot: Bot, place: Place, text: str, markup: InlineKeyboardMarkup | None = None) -> int:
    """A message that makes no phone buzz."""
    message = await bot.send_message(
        place.chat,
        text,
        message_thread_id=place.thread,
        reply_markup=markup,
        disable_notification=True,
        link_preview_options=NO_PREVIEW,
    )
    return message.message_id


async def edit(
    bot: Bot, place: Place, message: int, text: str, markup: InlineKeyboardMarkup | None = None
) -> bool:
    """False if the message is gone, or can no longer be edited."""
    try:
        await bot.edit_message_text(
            text, place.chat, message, reply_markup=markup, link_preview_options=NO_PREVIEW
        )
    except BadRequest as error:
        if says(error, "message to edit not found", "message can't be edited"):
            return False
        if not says(error, "message is not modified"):
            raise
    return True


def says(error: Exception, *phrases: str) -> bool:
    # The library changes the letter case of Telegram's descriptions.
    return any(phrase in str(error).lower() for phrase in phrases)


def is_final(error: Exception) -> bool:
    """The same request would be refused again, however long one waited."""
    return isinstance(error, BadRequest) and (refuses_files(error) or not says(error, *_CHAT_TROUBLE))


def refuses_files(error: Exception) -> bool:
    return says(error, "rights to send documents", "rights to send photos")


def topic_is_gone(error: Exception) -> bool:
    return says(error, *_TOPIC_GONE)
