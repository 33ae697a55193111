"""openarms telegram login and logout, as real commands against the loopback MTProto server."""

import asyncio
import os
import pty
import re
import signal
import subprocess
import sys
import termios
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
import segno

from openarms.home import Home
from openarms.sandbox.forum import Forum
from openarms.telegram import account_file
from openarms.telegram.account import Account
from tests.machine import PATIENCE, bare_environment, run
from tests.mtproto import API_HASH, API_ID, CODE, PHONE, serve_mtproto

# A session that lost its address would make Telethon dial Telegram. Here it ends the command.
PROGRAM = """
import os, sys
sys.addaudithook(lambda name, args: name == "socket.connect" and args[1][0] != "127.0.0.1" and os._exit(70))
from openarms.cli.main import main
main()
"""
COMMAND = (sys.executable, "-c", PROGRAM, "telegram")
PASSWORD = " 열려라 참깨 "


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
async def server():
    async with serve_mtproto(Forum()) as server:
        yield server


@pytest.fixture
def env(home, server, tmp_path):
    return bare_environment(tmp_path / "user") | {
        "OPENARMS_HOME": str(home.root),
        "OPENARMS_TELEGRAM_API_ID": str(API_ID),
        "OPENARMS_TELEGRAM_API_HASH": API_HASH,
        "OPENARMS_TELEGRAM_SESSION": server.session(),
    }


@pytest.fixture
def telegram(env):
    async def telegram(*words, typed=()):
        done = await run(*COMMAND, *words, env=env, stdin="".join(f"{line}\n" for line in typed).encode())
        for secret in (API_HASH, PASSWORD.strip(), env["OPENARMS_TELEGRAM_SESSION"], "Traceback"):
            assert secret not in done.stdout + done.stderr
        return done

    return telegram


@asynccontextmanager
async def started(env, *words, stdin=subprocess.PIPE):
    process = await asyncio.create_subprocess_exec(
        *COMMAND, *words, env=env, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    try:
        async with asyncio.timeout(PATIENCE):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def shown(process, text):
    return (await process.stdout.readuntil(text.encode())).decode()


async def next_qr(process):
    before = await shown(process, "tg://")
    return before, "tg://" + (await shown(process, "\n")).strip()


async def works(home, server):
    account = Account(home)
    try:
        return await account.topics(server.forum.chat_id) == [] and account.user_id == server.forum.owner.id
    finally:
        await account.close()


async def test_a_qr_code_is_drawn_renewed_and_scanned(env, home, server):
    server.qr_seconds = 0
    async with started(env, "login") as process:
        before, expired = await next_qr(process)
        server.qr_seconds = 30
        assert "as you, not as the bot" in before
        drawn, url = await next_qr(process)
        assert url != expired
        server.scan(url)
        await shown(process, "Logged in as You")
        assert await process.wait() == 0
    lines = re.findall(r"^[ ▄▀█]+$", drawn, re.MULTILINE)
    rows = [[int(cell in half) for cell in line] for line in lines for half in ("▀█", "▄█")]
    assert [row[3:-3] for row in rows[3:-4]] == [list(row) for row in segno.make_qr(url, error="l").matrix]
    assert await works(home, server)
    assert [oct(file.stat().st_mode & 0o777) for file in home.credentials.iterdir()] == ["0o600"]


async def test_at_a_terminal_the_two_step_password_is_not_echoed(env, home, server):
    server.password = PASSWORD
    keyboard, terminal = pty.openpty()
    try:
        async with started(env, "login", stdin=terminal) as process:
            server.scan((await next_qr(process))[1])
            await shown(process, "Two-step password (hint: the usual): ")
            assert not termios.tcgetattr(terminal)[3] & termios.ECHO
            os.write(keyboard, f"{PASSWORD}\n".encode())
            assert await process.wait() == 0
        assert termios.tcgetattr(terminal)[3] & termios.ECHO
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert await works(home, server)


async def test_a_code_and_a_password_with_a_slip_in_each_and_the_api_keys_typed(telegram, env, home, server):
    server.password = PASSWORD
    del env["OPENARMS_TELEGRAM_API_ID"], env["OPENARMS_TELEGRAM_API_HASH"]
    typed = [API_ID, API_HASH, f"+{PHONE[:3]} {PHONE[3:]}", "11111", "", CODE, "guess", PASSWORD]
    done = await telegram("login", "--phone", typed=typed)
    assert done.returncode == 0
    for words in ("my.telegram.org", "That code is wrong.", "That password is wrong."):
        assert words in done.stdout
    assert await works(home, server)


async def test_a_connection_lost_while_the_person_looks_for_the_code_is_made_again(env, home, server):
    async with started(env, "login", "--phone") as process:
        process.stdin.write(f"{PHONE}\n".encode())
        await shown(process, "Code: ")
        server.drop_connections()
        process.stdin.write(f"{CODE}\n".encode())
        assert await process.wait() == 0
    assert await works(home, server)


@pytest.mark.parametrize(
    ("changed", "typed", "words"),
    [
        ({}, [PHONE, "1", "2", "3"], "That code is wrong."),
        ({}, [PHONE, CODE, "a", "b", "c"], "That password is wrong."),
        ({}, ["12"], "does not take that phone number"),
        ({}, ["me"], "A phone number is digits"),
        ({}, [PHONE], "nothing was stored"),
        ({"API_ID": "7"}, [PHONE], "does not know that api id"),
        ({"API_ID": "123:token"}, [], "An api id is a number"),
        ({"API_HASH": "short"}, [], "An api hash is 32 characters"),
        ({"SESSION": "1nonsense"}, [], "not a Telethon session string"),
    ],
)
async def test_a_failed_login_says_why_and_stores_nothing(telegram, env, home, server, changed, typed, words):
    server.password = PASSWORD
    env |= {f"OPENARMS_TELEGRAM_{name}": value for name, value in changed.items()}
    done = await telegram("login", "--phone", typed=typed)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert list(home.credentials.iterdir()) == []


async def test_a_flood_wait_is_told_and_the_earlier_login_is_kept(telegram, home, server):
    server.log_in(home)
    server.flood(3600, "SendCode")
    done = await telegram("login", "--phone", typed=[PHONE])
    assert (done.returncode, "wait 3600 s" in done.stderr) == (1, True)
    assert await works(home, server)


async def test_ctrl_c_at_a_question_ends_it_plainly(env):
    async with started(env, "login", "--phone") as process:
        await shown(process, "country code: ")
        process.send_signal(signal.SIGINT)
        assert (
            await process.stdout.read() == b"openarms: The login was not finished, and nothing was stored.\n"
        )
        assert await process.wait() == 1


async def test_a_new_login_and_a_logout_while_the_account_is_in_use(telegram, env, home, server):
    server.log_in(home)
    del env["OPENARMS_TELEGRAM_API_ID"], env["OPENARMS_TELEGRAM_API_HASH"]
    account, chat = Account(home), server.forum.chat_id
    with home.lock():
        await account.topics(chat)
        assert (await telegram("login", "--phone", typed=[PHONE, CODE])).returncode == 0
        assert server.logins == 1
        assert await account.topics(chat) == []

        done = await telegram("logout")
        assert (done.returncode, server.logins, account.logged_in) == (0, 0, False)
    await account.close()
    done = await telegram("logout")
    assert (done.returncode, done.stdout) == (0, "No account is logged in.\n")


async def test_a_logout_that_telegram_did_not_hear_says_what_is_left_to_do(telegram, home, server):
    server.log_in(home)
    server.drop("LogOut")
    done = await telegram("logout")
    assert (done.returncode, "Settings > Devices" in done.stderr) == (1, True)
    assert not account_file.path(home).exists()


@pytest.mark.parametrize("revoked", [True, False])
async def test_a_login_that_is_already_dead_is_removed(telegram, home, server, revoked):
    server.log_in(home)
    server.revoke() if revoked else account_file.save(home, replace(account_file.load(home), session="1x"))
    assert (await telegram("logout")).returncode == 0
    assert not account_file.path(home).exists()


async def test_wrong_usage_exits_2(telegram):
    assert (await telegram("login", "--code")).returncode == 2
