"""Sends the files that agents name, if they may go, and the history of a topic that has been rebuilt."""

import asyncio
import os
import re
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from telegram.error import BadRequest

from openarms.config import Config
from openarms.core.actions import SendFile, SendHistory
from openarms.core.chat_events import FileRefused, MessageSent
from openarms.core.fleet import Place
from openarms.core.notices import Notice
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import client
from openarms.telegram.account import Account, AccountError, TopicGone
from openarms.telegram.content import Content
from openarms.telegram.markdown import Rich
from openarms.telegram.pacer import Priority
from openarms.telegram.sender import Sender
from openarms.telegram.writer import Writer
from openarms.wording import Wording

MAX_BOT_BYTES, MAX_ACCOUNT_BYTES = 50_000_000, 2000 << 20
# The caption of a file that goes out under the owner's name, by which it is known when it comes back.
OWN_UPLOAD = "📎 OpenArms · "

_SECRET_NAME = re.compile(
    r"(id_(rsa|dsa|ecdsa|ed25519)\w*|kubeconfig|(auth|tokens?)\.(json|ya?ml|txt)"
    r"|.*(credentials?|secrets?|passwords?|(api|access|private).?keys?|service.account)"
    r"([._-].*)?(?<![a-z]\.py)(?<!\.md)(?<!\.png)(?<!\.jpg)(?<!\.[jt]s)"
    r"|.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|env|session|tfstate|tfvars)"
    r")(\.(bak|backup|old|orig|copy|local|\d+)|~)*",
    re.IGNORECASE,
)
_SECRET_CONTENT = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File")
_SNIFFED_BYTES = 64 << 10
# Not blocking, in case it is a pipe.
_OPENING = os.O_NOFOLLOW | os.O_NONBLOCK
_SHOWN_HISTORY = 1900


class _Refused(Exception):
    def __init__(self, reason: Notice, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


class Uploads:
    def __init__(
        self,
        engine: Engine,
        config: Config,
        writer: Writer,
        sender: Sender,
        account: Account,
        wording: Wording,
    ) -> None:
        self._engine = engine
        self._config = config
        self._writer = writer
        self._sender = sender
        self._account = account
        self._wording = wording
        named = (
            value
            for name, value in config.variables.items()
            if re.search("(KEY|TOKEN|SECRET|HASH)$", name.upper())
        )
        self._secrets = [os.fsencode(value) for value in named if len(value) >= 16]

    async def send(self, job: Job[SendFile]) -> None:
        action = job.action
        # Copied before it waits for the budget, since the agent's folder may soon hold other work.
        copy = self._config.home.outgoing / job.key
        try:
            if not copy.exists():
                await asyncio.to_thread(self._copy, action, copy)
            await self._send(job, copy)
        except _Refused as refusal:
            await job.finish(
                FileRefused(
                    action.place,
                    action.seat,
                    action.conversation,
                    action.path,
                    refusal.reason,
                    refusal.detail,
                )
            )
        copy.unlink(missing_ok=True)

    def _copy(self, action: SendFile, copy: Path) -> None:
        home, spec = self._config.home, self._engine.state.fleet.seats.get(action.seat)
        if not spec:
            raise _Refused(Notice.FILE_OUTSIDE)
        own = [home.media(spec.name), *([Path(spec.copy)] if spec.copy else [])]
        wide = [
            *([] if spec.copy else [Path(spec.folder)]),
            *self._config.file.seats[spec.name].media_folders,
        ]
        limit = MAX_ACCOUNT_BYTES if self._by_account(action.place) else MAX_BOT_BYTES
        try:
            source = Path(os.path.realpath(os.path.expanduser(action.path)))
            # A folder such as the PM's may have OpenArms's own home in it.
            _check_place(source, own if source.is_relative_to(home.root.resolve()) else [*own, *wide])
            with open(source, "rb", opener=lambda path, flags: os.open(path, flags | _OPENING)) as file:
                facts = os.fstat(file.fileno())
                if not (stat.S_ISREG(facts.st_mode) and facts.st_size):
                    raise _Refused(Notice.FILE_MISSING)
                if facts.st_size > limit:
                    raise _Refused(Notice.FILE_TOO_LARGE)
                start = file.read(_SNIFFED_BYTES)
                if _SECRET_CONTENT.search(start) or any(secret in start for secret in self._secrets):
                    raise _Refused(Notice.FILE_PRIVATE)
                copy.parent.mkdir(exist_ok=True)
                with copy.with_suffix(".part").open("wb") as target:
                    target.write(start)
                    shutil.copyfileobj(file, target)
        except (OSError, ValueError):
            raise _Refused(Notice.FILE_MISSING) from None
        copy.with_suffix(".part").replace(copy)

    def _by_account(self, place: Place) -> bool:
        return self._account.logged_in and place.chat < client.SUPERGROUPS_BELOW

    async def _send(self, job: Job[SendFile], copy: Path) -> None:
        place, name = job.action.place, Path(job.action.path).name
        if copy.stat().st_size > MAX_BOT_BYTES:
            await job.finish(await self._upload(job, copy, name))
            return

        async def record(place: Place, message: int) -> None:
            await job.finish(MessageSent(place, message))

        priority = Priority.ANSWER if job.action.awaited else Priority.RESULT
        # After the answer that names it, and then out of the way of the next.
        async with self._sender.line(place, priority):
            pass
        try:
            await self._writer.deliver(place, Content(Rich(""), file=(name, copy)), priority, record)
        except BadRequest as error:
            raise _Refused(Notice.FILE_NOT_SENT, str(error)) from None

    async def _upload(self, job: Job[SendFile], copy: Path, name: str) -> MessageSent:
        place, caption, failures = job.action.place, f"{OWN_UPLOAD}{job.action.seat}", 0
        while True:
            try:
                message = await self._account.upload(
                    place.chat, place.thread, copy, name, caption, key=job.key, silent=self._writer.is_quiet()
                )
                return MessageSent(place, message)
            except TopicGone:
                place = await self._writer.detour(place, Priority.RESULT, gone=True)
            except AccountError as error:
                failures += not error.retry_after
                if error.lasting or failures == 5:
                    raise _Refused(Notice.FILE_NOT_SENT, str(error)) from None
                await asyncio.sleep(error.retry_after or 2**failures)

    async def send_history(self, job: Job[SendHistory]) -> None:
        file, heading = Path(job.action.file), self._wording.say("send", "history")
        text = file.read_text(encoding="utf-8") if file.exists() else ""

        async def record(place: Place, message: int) -> None:
            await job.finish(MessageSent(place, message))

        content = Content(Rich(f"{heading}\n\n{text}"), silent=True)
        if len(text) > _SHOWN_HISTORY:
            content = Content(Rich(f"{heading}\n\n…{text[-400:]}"), file=("history.txt", file), silent=True)
        if text:
            try:
                await self._writer.deliver(job.action.place, content, Priority.RESULT, record)
            except BadRequest as error:
                refusal = self._wording.say("send", "history_refused", error=error, file=file)
                await self._writer.say(job.action.place, refusal, Priority.RESULT)


def _check_place(source: Path, folders: Sequence[Path]) -> None:
    roots = [root for folder in folders if source.is_relative_to(root := folder.resolve())]
    if not roots:
        raise _Refused(Notice.FILE_OUTSIDE)
    inner = source.relative_to(max(roots, key=lambda root: len(root.parts)))
    if any(part.startswith(".") or _SECRET_NAME.fullmatch(part) for part in inner.parts):
        raise _Refused(Notice.FILE_PRIVATE)
