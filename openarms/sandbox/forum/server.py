"""Serving a forum. It listens on 127.0.0.1 alone, and no request outlives the `serve` block."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from .bot_api import BotApi
from .page import Page
from .params import MAX_UPLOAD_BYTES
from .state import Forum

HOST = "127.0.0.1"
# The largest file must fit together with its caption and keyboard.
MAX_REQUEST_BYTES = MAX_UPLOAD_BYTES + 1024 * 1024


@dataclass(frozen=True, slots=True)
class Server:
    api_url: str
    page_url: str


@asynccontextmanager
async def serve(forum: Forum, port: int = 0) -> AsyncIterator[Server]:
    page_token = secrets.token_urlsafe(24)
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([*BotApi(forum).routes(), *Page(forum, page_token).routes()])
    # Both tokens travel in URLs, so there is no access log. Cancellation ends a wait whose client has left.
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        root = f"http://{HOST}:{runner.addresses[0][1]}"
        yield Server(api_url=root, page_url=f"{root}/?token={page_token}")
    finally:
        for site in runner.sites:
            await site.stop()
        # Long polls, hanging calls and open pages would each hold up a graceful shutdown.
        for connection in runner.server.connections if runner.server else ():
            if connection.transport is not None:
                connection.transport.abort()
        await runner.cleanup()
