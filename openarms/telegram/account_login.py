"""Logging the owner's account in and out.

A login gets a key of its own, and is stored only after its connection has closed: Telegram ends a login
that two connections use at once, and a running daemon takes up the file at its next call.
"""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Protocol

from telethon import functions, types, utils
from telethon.sessions import StringSession

from openarms.errors import Problem
from openarms.telegram.account import PATIENCE
from openarms.telegram.account_file import Login
from openarms.telegram.account_link import Link, read_session
from openarms.telegram.account_types import FloodWait, LoggedOut, Refused

_TRIES = 3
_QR_CODES = 10
# Telegram's lasts 30 s. The bounds keep a wrong clock from making it flicker or go stale.
_QR_SECONDS = (2, 30)
_PASSWORD_NEEDED = "SESSION_PASSWORD_NEEDED"


class Person(Protocol):
    def tell(self, text: str) -> None: ...
    def show_qr(self, url: str) -> None: ...
    async def ask(self, question: str, *, hidden: bool = False) -> str: ...


@asynccontextmanager
async def _connected(session: Any, api_id: int, api_hash: str, *, logging_in: bool) -> AsyncIterator[Link]:
    flood = FloodWait(time.monotonic)
    link = Link(session, api_id, api_hash, flood=flood, patience=PATIENCE, logging_in=logging_in)
    try:
        await link.connect()
        yield link
    finally:
        await link.end()


async def log_in(person: Person, api_id: int, api_hash: str, *, by_phone: bool, start: str = "") -> Login:
    """`start` is a Telethon session string to use in place of a new key."""
    try:
        session = read_session(start) if start else StringSession()
    except LoggedOut:
        raise Problem("OPENARMS_TELEGRAM_SESSION is not a Telethon session string.") from None
    async with _connected(session, api_id, api_hash, logging_in=True) as link:
        try:
            user = await link.step(link.client.get_me) or await (_by_code if by_phone else _by_qr)(
                link, person
            )
        except Refused as refusal:
            if refusal.reason != _PASSWORD_NEEDED:
                raise
            user = await _by_password(link, person)
    if user.bot:
        raise Problem("That session is a bot's, and a bot can neither list topics nor read their history.")
    return Login(api_id, api_hash, session.save(), user.id, utils.get_display_name(user))


async def log_out(login: Login) -> None:
    with suppress(LoggedOut):
        async with _connected(
            read_session(login.session), login.api_id, login.api_hash, logging_in=False
        ) as link:
            await link.send(functions.auth.LogOutRequest())


async def _by_qr(link: Link, person: Person) -> Any:
    client = link.client
    scanned = asyncio.Event()

    async def heard(update: Any) -> None:
        if isinstance(update, types.UpdateLoginToken):
            scanned.set()

    # Telethon's qr_login listens only while it waits, and fails on a code that is scanned as it is renewed.
    client.add_event_handler(heard)
    for _ in range(_QR_CODES):
        scanned.clear()
        token = await link.send(functions.auth.ExportLoginTokenRequest(client.api_id, client.api_hash, []))
        if isinstance(token, types.auth.LoginTokenMigrateTo):
            await link.step(partial(client._switch_dc, token.dc_id))
            token = await link.send(functions.auth.ImportLoginTokenRequest(token.token))
        if isinstance(token, types.auth.LoginTokenSuccess):
            return token.authorization.user
        person.show_qr(f"tg://login?token={base64.urlsafe_b64encode(token.token).decode().rstrip('=')}")
        shortest, longest = _QR_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(min(max(token.expires.timestamp() - time.time(), shortest), longest)):
                await scanned.wait()
    raise Problem("The code was not scanned. Run the command again, or add --phone.")


async def _by_code(link: Link, person: Person) -> Any:
    if not (phone := utils.parse_phone(await person.ask("Phone number, with its country code"))):
        raise Problem("A phone number is digits, with its country code first, such as +82 10 1234 5678.")
    await link.step(lambda: link.client.send_code_request(phone))
    person.tell("Telegram has sent a code, most likely to its app. Do not put it in any chat: that voids it.")

    async def attempt() -> Any:
        code = "".join(filter(str.isdigit, await person.ask("Code")))
        # With no code at all, Telethon would ask Telegram for another.
        return await link.step(lambda: link.client.sign_in(phone, code or "0"))

    return await _tried(attempt, "PHONE_CODE_INVALID", person)


async def _by_password(link: Link, person: Person) -> Any:
    hint = (await link.send(functions.account.GetPasswordRequest())).hint

    async def attempt() -> Any:
        password = await person.ask(f"Two-step password{f' (hint: {hint})' if hint else ''}", hidden=True)
        return await link.step(lambda: link.client.sign_in(password=password))

    return await _tried(attempt, "PASSWORD_HASH_INVALID", person)


async def _tried(attempt: Callable[[], Awaitable[Any]], slip: str, person: Person) -> Any:
    for _ in range(_TRIES - 1):
        try:
            return await attempt()
        except Refused as refusal:
            if refusal.reason != slip:
                raise
            person.tell(f"{refusal} Try again.")
    return await attempt()
