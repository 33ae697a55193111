"""Changes to topics: through the owner's account once that is logged in, and by the bot until then."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import structlog
from telegram import Bot
from telegram.error import BadRequest

from openarms.core.fleet import Place
from openarms.telegram import client
from openarms.telegram.account import Account, AccountError, TopicGone
from openarms.telegram.pacer import Pacers, Priority

# After this many in a row that were no flood wait, the bot has a try.
_ACCOUNT_FAILURES = 3

log = structlog.get_logger(__name__)
T = TypeVar("T")


class TopicCalls:
    """Each call is made once. It raises AccountError or TelegramError, and TopicGone from either."""

    def __init__(self, bot: Bot, account: Account, pacers: Pacers) -> None:
        self._bot = bot
        self._account = account
        self._pacers = pacers
        self._failures = 0

    def has_account(self, chat: int) -> bool:
        """In a private chat, the account's topics have other ids than the bot's."""
        return chat < client.SUPERGROUPS_BELOW and self._account.logged_in

    async def create(self, chat: int, title: str, key: str, check: Callable[[], None]) -> Place:
        """`check` raises Unwanted if the topic has turned up by the time that it can be made."""

        async def by_bot() -> int:
            return (await self._bot.create_forum_topic(chat, title)).message_thread_id

        return Place(
            chat, await self._call(chat, lambda: self._account.create(chat, title, key), by_bot, check)
        )

    async def rename(self, chat: int, thread: int, title: str) -> None:
        await self._change(
            chat,
            lambda: self._account.rename(chat, thread, title),
            lambda: self._bot.edit_forum_topic(chat, thread, title),
        )

    async def set_closed(self, chat: int, thread: int, closed: bool) -> None:
        by_bot = self._bot.close_forum_topic if closed else self._bot.reopen_forum_topic
        # A private chat's topics cannot be closed, so there it is only a mark in the registry.
        if chat < 0:
            await self._change(
                chat, lambda: self._account.set_closed(chat, thread, closed), lambda: by_bot(chat, thread)
            )

    async def delete(self, chat: int, thread: int, check: Callable[[], None]) -> None:
        with suppress(TopicGone):
            await self._change(
                chat,
                lambda: self._account.delete(chat, thread),
                lambda: self._bot.delete_forum_topic(chat, thread),
                check,
            )

    async def _change(
        self,
        chat: int,
        by_account: Callable[[], Awaitable[object]],
        by_bot: Callable[[], Awaitable[object]],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        try:
            await self._call(chat, by_account, by_bot, check)
        except BadRequest as error:
            if client.topic_is_gone(error):
                raise TopicGone("it no longer exists") from None
            if not client.says(error, "topic_not_modified"):
                raise

    async def _call(
        self,
        chat: int,
        by_account: Callable[[], Awaitable[T]],
        by_bot: Callable[[], Awaitable[T]],
        check: Callable[[], None],
    ) -> T:
        if self.has_account(chat) and self._failures < _ACCOUNT_FAILURES:
            try:
                check()
                result = await by_account()
            except TopicGone:
                raise
            except AccountError as error:
                self._failures += not error.retry_after
                if not error.lasting:
                    raise
                log.warning("telegram.account_refused", error=str(error))
            else:
                self._failures = 0
                return result
        self._failures = 0
        async with self._pacers.writes(chat).turn(Priority.CARD):
            check()
            return await by_bot()
