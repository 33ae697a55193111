"""openarms telegram: logs the person's own account in and out. It needs no daemon, and disturbs none."""

import os
import re
import select
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from openarms.errors import Problem
from openarms.plain_text import without_controls

if TYPE_CHECKING:
    from openarms.home import Home
    from openarms.telegram.account_file import Login

app = typer.Typer(
    help="Log your own Telegram account in or out.", no_args_is_help=True, rich_markup_mode=None
)

_WARNING = """\
This logs OpenArms in as you, not as the bot. Whoever can read
{file}
can read and write all your chats, and that includes agents that run as your user.
Telegram may restrict an account that uses an unofficial client. OpenArms works without this.
"""
_WHERE = "Get an api id and hash at https://my.telegram.org, under “API development tools”."
_SCAN = "In Telegram on your phone, open Settings > Devices > Link Desktop Device, and scan this."
_BY_HAND = "End it in Telegram, under Settings > Devices."
_UNFINISHED = "The login was not finished, and nothing was stored."
_BLACK_ON_WHITE = "\x1b[30;107m{}\x1b[0m"
_HALVES = " ▄▀█"


class _Terminal:
    def tell(self, text: str) -> None:
        print(without_controls(text), flush=True)

    def show_qr(self, url: str) -> None:
        import segno

        rows = [list(row) for row in segno.make_qr(url, error="l").matrix_iter(border=3)]
        rows.append([0] * len(rows[0]))
        print(f"\n{_SCAN}")
        for upper, lower in zip(rows[::2], rows[1::2], strict=False):
            line = "".join(_HALVES[2 * top + bottom] for top, bottom in zip(upper, lower, strict=True))
            # The colours are fixed, since a scanner may not read light on dark.
            print(_BLACK_ON_WHITE.format(line) if sys.stdout.isatty() else line)
        print(url, flush=True)

    async def ask(self, question: str, *, hidden: bool = False) -> str:
        """The event loop goes on, so that the connection is kept alive while the person looks for a code."""
        answer = ""
        while not answer:
            with _unseen() if hidden and sys.stdin.isatty() else nullcontext():
                print(without_controls(f"{question}: "), end="", flush=True)
                answer = await _line()
        return answer


@contextmanager
def _unseen() -> Iterator[None]:
    usual = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSADRAIN, [*usual[:3], usual[3] & ~termios.ECHO, *usual[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, usual)
        print()


async def _line() -> str:
    """Not input() in a thread, which Ctrl-C could not end."""
    import asyncio

    line = b""
    while not line.endswith(b"\n"):
        if not select.select([sys.stdin], [], [], 0)[0]:
            await asyncio.sleep(0.05)
        elif byte := os.read(sys.stdin.fileno(), 1):
            line += byte
        elif line:
            break
        else:
            print()
            raise Problem(_UNFINISHED)
    return line.decode(errors="replace").rstrip("\r\n")


async def _api_keys(terminal: _Terminal, home: "Home", former: "Login | None") -> tuple[int, str]:
    from dotenv import dotenv_values

    saved = {}
    with suppress(OSError, UnicodeError):
        saved = dotenv_values(home.telegram_env, interpolate=False)
    api_id, api_hash = (
        (os.environ.get(name) or saved.get(name) or "").strip()
        for name in ("OPENARMS_TELEGRAM_API_ID", "OPENARMS_TELEGRAM_API_HASH")
    )
    if former and not (api_id or api_hash):
        return former.api_id, former.api_hash
    if not (api_id and api_hash):
        print(_WHERE)
    api_id = api_id or (await terminal.ask("api id")).strip()
    if not re.fullmatch(r"[0-9]{1,10}", api_id) or not 0 < int(api_id) < 2**31:
        raise Problem(f"An api id is a number of a few digits, and not the bot's token. {_WHERE}")
    api_hash = api_hash or (await terminal.ask("api hash", hidden=True)).strip()
    if not re.fullmatch(r"[0-9a-fA-F]{32}", api_hash):
        raise Problem(f"An api hash is 32 characters, of 0-9 and a-f. {_WHERE}")
    return int(api_id), api_hash


@app.command()
def login(
    phone: Annotated[
        bool, typer.Option("--phone", help="Type your number and a code, in place of scanning a QR code.")
    ] = False,
) -> None:
    """Let OpenArms list topics, read their history and move large files, as you.

    A daemon that is running takes the login up at once.
    """
    import asyncio

    from openarms.home import Home
    from openarms.telegram import account_file, account_login

    home, terminal = Home(), _Terminal()
    try:
        home.create()
    except OSError as error:
        raise Problem(f"{error.filename or home.root} cannot be written: {error.strerror}.") from None
    terminal.tell(_WARNING.format(file=account_file.path(home)))
    if former := account_file.load(home):
        terminal.tell(f"This will replace the login of {former.name}.")
    start = os.environ.get("OPENARMS_TELEGRAM_SESSION", "").strip()
    try:
        api_id, api_hash = asyncio.run(_api_keys(terminal, home, former))
        made = asyncio.run(account_login.log_in(terminal, api_id, api_hash, by_phone=phone, start=start))
    except KeyboardInterrupt:
        raise Problem(_UNFINISHED) from None
    try:
        account_file.save(home, made)
    except OSError as error:
        raise Problem(
            f"The login cannot be stored in {home.credentials}: {error.strerror}. {_BY_HAND}"
        ) from None
    terminal.tell(f"Logged in as {made.name} (user id {made.user_id}). To undo it: openarms telegram logout")
    if former and former.session != made.session:
        try:
            asyncio.run(account_login.log_out(former))
        except Problem as problem:
            terminal.tell(f"The earlier login may still be valid. {problem} {_BY_HAND}")


@app.command()
def logout() -> None:
    """End the login at Telegram, and remove it from this machine."""
    import asyncio

    from openarms.home import Home
    from openarms.telegram import account_file, account_login

    home = Home()
    file, stored = account_file.path(home), account_file.load(home)
    if not file.exists():
        print("No account is logged in.")
        return
    # First, so that a daemon stops using it whatever Telegram says.
    try:
        file.unlink()
    except OSError as error:
        raise Problem(f"{file} cannot be removed: {error.strerror}.") from None
    if stored is None:
        raise Problem(f"The stored login was damaged, and has been removed. {_BY_HAND}")
    try:
        asyncio.run(account_login.log_out(stored))
    except Problem as problem:
        raise Problem(
            f"The login is removed from this machine, but may still be valid. {problem} {_BY_HAND}"
        ) from None
    print(without_controls(f"{stored.name} is logged out."))
