"""One connection of the owner's account. Every wait on it ends, and every failure is an AccountError.

A link that fails is not mended: Telethon would reconnect in silence while callers hang. The next call makes
a new one.
"""

import asyncio
import logging
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from telethon import TelegramClient, errors, functions, types, utils
from telethon.sessions import StringSession

from openarms.telegram.account_errors import NOT_A_MEMBER, UNREACHABLE, explain, holds_the_account
from openarms.telegram.account_types import AccountError, FloodWait, LoggedOut

# Telethon's log can quote what Telegram sent, and each failure that it tells of is raised as well.
_SILENT = logging.getLogger("openarms.telethon")
_SILENT.setLevel(logging.CRITICAL + 1)

_CHANNELS = -(10**12)
_ARCHIVED = 1


def read_session(text: str) -> Any:
    """Telethon takes an empty session for a wish to start anew, at its built-in address."""
    with suppress(ValueError, struct.error):
        if (session := StringSession(text)).auth_key:
            return session
    raise LoggedOut("The stored login is damaged.")


class Link:
    def __init__(
        self,
        session: Any,
        api_id: int,
        api_hash: str,
        *,
        flood: FloodWait,
        patience: float,
        peers: dict[int, Any] | None = None,
        logging_in: bool = False,
    ) -> None:
        self.client = TelegramClient(
            session,
            api_id,
            api_hash,
            device_model="OpenArms",
            base_logger=_SILENT,
            flood_sleep_threshold=0,
            retry_delay=0,
            raise_last_call_error=True,
            # A login has no next call: it must outlast a wait for the person, follow Telegram to the
            # account's own data centre, and hear of a scanned code by an update.
            auto_reconnect=logging_in,
            connection_retries=1 if logging_in else 0,
            request_retries=2 if logging_in else 0,
            receive_updates=logging_in,
        )
        self._flood = flood
        self._patience = patience
        self._peers = {} if peers is None else peers
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._closing: asyncio.Task[None] | None = None

    @property
    def alive(self) -> bool:
        return not self._ended.done() and bool(self.client.is_connected())

    async def connect(self) -> None:
        try:
            await self.step(self.client.connect)
        except BaseException:
            self.end()
            raise

    async def send(self, request: Any) -> Any:
        return await self.step(lambda: self.client(request))

    async def step(self, start: Callable[[], Awaitable[Any]]) -> Any:
        """Runs in a task of its own, since Telethon cancels whatever waits when it disconnects."""
        self._flood.check()
        if self._ended.done():
            raise AccountError(UNREACHABLE)
        task = asyncio.ensure_future(start())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await asyncio.wait(
                (task, self._ended), timeout=self._patience, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            unfinished = task.cancel()
        if unfinished or task.cancelled():
            self.end()
            raise AccountError("Telegram did not answer your account's request.")
        if (error := task.exception()) is None:
            return task.result()
        explained = explain(error)
        if holds_the_account(error):
            self._flood.start(explained.retry_after or 0)
        elif not isinstance(error, errors.RPCError):
            self.end()
        raise explained

    async def peer(self, chat: int) -> Any:
        """MTProto names a group by another id and by a hash, which only the account's chat list gives."""
        if chat >= _CHANNELS:
            # In any other chat, the account and the bot number the same messages differently.
            raise AccountError("Your account is used only in the forum, not in this chat.", lasting=True)
        if chat not in self._peers:
            group = await self._find(chat, None) or await self._find(chat, _ARCHIVED)
            if not isinstance(group, types.Channel) or group.left:
                raise AccountError(NOT_A_MEMBER, lasting=True)
            self._peers[chat] = utils.get_input_peer(group)
        return self._peers[chat]

    async def _find(self, chat: int, folder: int | None) -> Any:
        """After Telethon's own iter_dialogs, it would poll every channel that the person has joined."""
        seen: set[int] = set()
        after: tuple[Any, int, Any] = (None, 0, types.InputPeerEmpty())
        while True:
            page = await self.send(functions.messages.GetDialogsRequest(*after, 100, 0, folder_id=folder))
            named = {utils.get_peer_id(each): each for each in (*page.users, *page.chats)}
            listed = [utils.get_peer_id(each.peer) for each in page.dialogs if isinstance(each, types.Dialog)]
            if chat in listed:
                return named.get(chat)
            tops = {
                utils.get_peer_id(each.peer_id): each for each in page.messages if getattr(each, "date", None)
            }
            last = next((each for each in reversed(listed) if each in tops and each in named), None)
            if last is None or last in seen or not isinstance(page, types.messages.DialogsSlice):
                return None
            seen.add(last)
            after = (tops[last].date, tops[last].id, utils.get_input_peer(named[last], check_hash=False))

    def end(self) -> asyncio.Task[None]:
        """Fails the calls under way at once. The task is done when the socket is closed."""
        if self._closing is None:
            self._ended.set_result(None)
            self._closing = asyncio.create_task(self._disconnect())
        return self._closing

    async def _disconnect(self) -> None:
        with suppress(Exception):
            async with asyncio.timeout(self._patience):
                await self.client.disconnect()
                # It holds the error that broke the connection, which asyncio logs if nobody takes it.
                await self.client.disconnected
