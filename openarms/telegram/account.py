"""The owner's own Telegram account, for what a bot cannot do: list topics, read history, move large files.

There is one connection at a time. Telethon is loaded and connected at first use, so a daemon without a login
never pays for it, and one with a login starts while Telegram is out of reach. A `chat` is the Bot API's id.
"""

import asyncio
import importlib
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from openarms.home import Home
from openarms.telegram import account_file
from openarms.telegram.account_file import Login
from openarms.telegram.account_types import (
    AccountError,
    FloodWait,
    LoggedOut,
    RemoteMessage,
    RemoteTopic,
    TopicGone,
)

if TYPE_CHECKING:
    from openarms.telegram.account_link import Link

__all__ = ["Account", "AccountError", "LoggedOut", "RemoteMessage", "RemoteTopic", "TopicGone"]

# For one reply. It is under a tool call's 30 s, so that a dead connection is noticed and replaced.
PATIENCE = 20


class Account:
    def __init__(
        self, home: Home, *, clock: Callable[[], float] = time.monotonic, patience: float = PATIENCE
    ) -> None:
        self._home = home
        self._clock = clock
        self._patience = patience
        self._stamp: tuple[int, ...] | None = None
        self._stored: Login | None = None
        self._revoked: Login | None = None
        self._connecting = asyncio.Lock()
        self._link: Link | None = None
        self._closing: set[asyncio.Task[None]] = set()
        # The flood wait and the peers outlast a connection, and belong to the login in use.
        self._in_use: Login | None = None
        self._flood = FloodWait(clock)
        self._peers: dict[int, Any] = {}

    @property
    def logged_in(self) -> bool:
        return self._login() is not None

    @property
    def user_id(self) -> int | None:
        login = self._login()
        return login.user_id if login else None

    async def close(self) -> None:
        self._hang_up()
        if self._closing:
            await asyncio.wait(self._closing)

    async def topics(self, chat: int) -> list[RemoteTopic]:
        """All but General, in Telegram's order: pinned ones, then by their newest message."""
        async with self._use() as link:
            from openarms.telegram.account_topics import listing

            return await listing(link, chat)

    async def history(self, chat: int, topic: int | None, limit: int | None) -> list[RemoteMessage]:
        """The newest `limit` messages, oldest first, without service messages. None is General."""
        async with self._use() as link:
            from openarms.telegram.account_topics import GENERAL, history

            return await history(link, chat, topic or GENERAL, limit)

    async def create(self, chat: int, title: str, key: str) -> int:
        """A repeat with the same key gives the same topic."""
        async with self._use() as link:
            from openarms.telegram.account_topics import create

            return await create(link, chat, title, key)

    async def rename(self, chat: int, topic: int, title: str) -> None:
        async with self._use() as link:
            from openarms.telegram.account_topics import edit

            await edit(link, chat, topic, title=title)

    async def set_closed(self, chat: int, topic: int, closed: bool) -> None:
        async with self._use() as link:
            from openarms.telegram.account_topics import edit

            await edit(link, chat, topic, closed=closed)

    async def delete(self, chat: int, topic: int) -> None:
        """A topic that is already gone is no error."""
        async with self._use() as link:
            from openarms.telegram.account_topics import delete

            await delete(link, chat, topic)

    async def download(self, chat: int, message: int, to: Path) -> None:
        async with self._use() as link:
            from openarms.telegram.account_transfer import download

            await download(link, chat, message, to)

    async def upload(
        self, chat: int, topic: int | None, file: Path, name: str, caption: str, *, key: str, silent: bool
    ) -> int:
        """Posts a document as the owner, with its caption as written. The same key gives the same message."""
        async with self._use() as link:
            from openarms.telegram.account_topics import GENERAL
            from openarms.telegram.account_transfer import upload

            return await upload(link, chat, topic or GENERAL, file, name, caption, key=key, silent=silent)

    def _login(self) -> Login | None:
        try:
            status = account_file.path(self._home).stat()
        except OSError:
            return None
        if (stamp := (status.st_ino, status.st_ctime_ns, status.st_size)) != self._stamp:
            self._stamp, self._stored = stamp, account_file.load(self._home)
        return None if self._stored == self._revoked else self._stored

    @asynccontextmanager
    async def _use(self) -> AsyncIterator["Link"]:
        login = None
        try:
            async with self._connecting:
                if (login := self._login()) is None:
                    self._hang_up()
                    raise LoggedOut("This needs your own Telegram account, which is not logged in.")
                link = await self._connected(login)
            yield link
        except LoggedOut:
            # A late refusal of a login that has been replaced says nothing of the new one.
            if login is not None and login == self._in_use:
                self._revoked = login
                self._hang_up()
            raise

    async def _connected(self, login: Login) -> "Link":
        if login != self._in_use:
            self._hang_up()
            self._in_use, self._flood, self._peers = login, FloodWait(self._clock), {}
        self._flood.check()
        if self._link is not None and self._link.alive:
            return self._link
        self._hang_up()
        # This loads Telethon and every module that the methods above import, which takes about 300 ms.
        await asyncio.to_thread(importlib.import_module, "openarms.telegram.account_transfer")
        from openarms.telegram.account_link import Link, read_session

        link = self._link = Link(
            read_session(login.session),
            login.api_id,
            login.api_hash,
            flood=self._flood,
            patience=self._patience,
            peers=self._peers,
        )
        await link.connect()
        return link

    def _hang_up(self) -> None:
        if self._link is not None:
            closing, self._link = self._link.end(), None
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
