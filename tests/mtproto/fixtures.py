"""A forum, its MTProto server and a logged-in account that must log nothing and close what it opens."""

import gc
import io
import logging

import pytest
from PIL import Image

from openarms.home import Home
from openarms.sandbox.forum import Forum
from openarms.telegram.account import Account, AccountError
from tests.mtproto import serve_mtproto


@pytest.fixture
def forum():
    return Forum(writes_per_minute=0)


@pytest.fixture
def chat(forum):
    return forum.chat_id


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
async def server(forum):
    async with serve_mtproto(forum) as server:
        yield server


@pytest.fixture
async def open_account(home, server, caplog):
    opened = []

    def open_account(**options):
        opened.append(Account(home, **options))
        return opened[-1]

    caplog.set_level(logging.DEBUG)
    server.log_in(home)
    yield open_account
    for account in opened:
        await account.close()
    await server.forum.until(lambda: not server.connections)
    gc.collect()
    logged = [*caplog.get_records("call"), *caplog.get_records("teardown")]
    assert [
        each.getMessage() for each in logged if "telethon" in each.name or each.levelname == "ERROR"
    ] == []


@pytest.fixture
def account(open_account):
    return open_account()


@pytest.fixture
def send(account, chat, tmp_path):
    def send(topic, content=b"figures", name="report.txt", caption="", key="key", through=account):
        (tmp_path / "sent").write_bytes(content)
        return through.upload(chat, topic, tmp_path / "sent", name, caption, key=key, silent=True)

    return send


async def refusal(call):
    with pytest.raises(AccountError) as caught:
        await call
    return caught.value


def picture():
    file = io.BytesIO()
    Image.new("RGB", (40, 30)).save(file, "JPEG")
    return file.getvalue()
