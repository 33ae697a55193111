"""Fetches the files that people send, and transcribes what they speak."""

import asyncio
import hashlib
import os
import re
import shutil
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import httpx
import structlog
from telegram import Bot
from telegram.error import BadRequest, TelegramError

from openarms.config import Settings
from openarms.core.actions import FetchFile
from openarms.core.chat_events import FileFetched
from openarms.core.notices import Notice
from openarms.errors import Problem
from openarms.home import Home
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import client, voice
from openarms.telegram.account import Account, AccountError

# Later messages in its topic wait for a file, so it is not tried for ever.
_TRIES = 6
_AT_ONCE = 4
_MAX_NAME_BYTES = 120
# Room for the database, whatever is sent.
_SPARE_BYTES = 200 << 20

log = structlog.get_logger(__name__)


class _NeedsLogin(Exception):
    pass


class Downloads:
    def __init__(
        self,
        engine: Engine,
        bot: Bot,
        account: Account,
        home: Home,
        settings: Settings,
        variables: Mapping[str, str],
    ) -> None:
        self._engine = engine
        self._bot = bot
        self._account = account
        self._home = home
        self._settings = settings
        self._variables = variables
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def fetch(self, job: Job[FetchFile]) -> None:
        action, file = job.action, job.action.file
        # A folder of its own, since two files may have one name.
        folder = hashlib.sha256(f"{action.arrival} {file.id}".encode()).hexdigest()[:16]
        path = self._home.attachments / folder / safe_name(file.name)
        result = FileFetched(action.arrival, file.id, path.name)
        try:
            async with self._slots:
                if not self._engine.state.arrivals.get(action.arrival):
                    return
                await self._insist(action, path)
        except _NeedsLogin:
            result = replace(result, trouble=Notice.FILE_NEEDS_LOGIN)
        except (TelegramError, Problem, OSError) as error:
            result = replace(result, trouble=Notice.FILE_NOT_FETCHED, detail=str(error))
        else:
            result = await self._transcribed(result, path) if file.spoken else replace(result, path=str(path))
        await job.finish(result)

    async def _transcribed(self, result: FileFetched, path: Path) -> FileFetched:
        try:
            return replace(result, transcript=await voice.transcribe(path, variables=self._variables))
        except Problem as problem:
            return replace(result, path=str(path), trouble=Notice.NOT_TRANSCRIBED, detail=str(problem))

    async def _insist(self, action: FetchFile, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < action.file.size + _SPARE_BYTES:
            raise Problem("the disk is nearly full")
        part, backoff = path.with_name(".part"), Backoff(first=0.5)
        for left in reversed(range(_TRIES)):
            try:
                await self._download(action, part)
                break
            except (TelegramError, AccountError) as error:
                part.unlink(missing_ok=True)
                if not left or isinstance(error, BadRequest) or getattr(error, "lasting", False):
                    raise
                log.warning("telegram.download_failed", error=str(error), retry_in=backoff.next)
                await asyncio.sleep(min(client.retry_after(error), 60))
                await backoff.wait()
        part.chmod(0o400)
        part.replace(path)

    async def _download(self, action: FetchFile, to: Path) -> None:
        try:
            remote = await self._bot.do_api_request("getFile", {"file_id": action.file.id})
        except BadRequest as error:
            if not client.says(error, "file is too big"):
                raise
            # Only in a supergroup does a message have the same id for the account as for the bot.
            if not (self._account.logged_in and action.place.chat < client.SUPERGROUPS_BELOW):
                raise _NeedsLogin from None
            await self._account.download(action.place.chat, action.file.message, to)
            return
        settings, location = self._settings, remote.get("file_path")
        if not location:
            raise TelegramError("Telegram gave no address for it")
        if os.path.isabs(location) and client.is_local(settings):
            # A Bot API server of one's own, in its local mode, has put it on this disk.
            await asyncio.to_thread(shutil.copyfile, location, to)
            return
        url = f"{settings.telegram_api_url}/file/bot{settings.telegram_bot_token}/{location}"
        try:
            async with (
                httpx.AsyncClient(
                    timeout=30, trust_env=not client.is_local(settings), verify=client.tls()
                ) as http,
                http.stream("GET", url) as response,
            ):
                if response.status_code != 200:
                    raise TelegramError(f"Telegram answered {response.status_code}")
                with to.open("wb") as target:
                    async for chunk in response.aiter_bytes():
                        target.write(chunk)
        except httpx.HTTPError as error:
            # Its text may hold the address, and with that the token.
            raise TelegramError(f"the download broke off ({type(error).__name__})") from None


def safe_name(name: str) -> str:
    """Letters of any script stay. It cannot be hidden, look like an option, or mean anything to a shell."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    stem, suffix = os.path.splitext(re.sub(r"[^\w.-]+", "_", last).strip("._-") or "file")
    suffix = suffix[:12]
    return stem.encode()[: _MAX_NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix
