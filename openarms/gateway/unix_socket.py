"""The Unix socket: one JSON frame a line. Only the home's owner can open it."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import structlog
from pydantic import BaseModel, ValidationError

from openarms.core.step import Refusal
from openarms.errors import Problem, plain_errors
from openarms.gateway.methods import Methods
from openarms.relay import paths
from openarms.relay.client import MAX_FRAME_BYTES

log = structlog.get_logger(__name__)


class _Request(BaseModel):
    type: Literal["req"]
    id: str
    method: str
    params: dict[str, Any] = {}


@asynccontextmanager
async def listen(path: Path, methods: Methods) -> AsyncIterator[None]:
    conversations: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(_converse(methods, reader, writer))
        conversations.add(task)
        task.add_done_callback(conversations.discard)

    try:
        server = await asyncio.start_unix_server(accept, paths.address(str(path)), limit=MAX_FRAME_BYTES)
    except OSError as error:
        raise Problem(f"The socket {path} cannot be made: {error}.") from error
    path.chmod(0o600)
    try:
        yield
    finally:
        server.close()
        path.unlink(missing_ok=True)
        for task in conversations:
            task.cancel()
        await asyncio.gather(*conversations, return_exceptions=True)


async def _converse(methods: Methods, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async def send(frame: dict[str, Any]) -> None:
        writer.write(json.dumps({"type": "res"} | frame, ensure_ascii=False).encode() + b"\n")
        await writer.drain()

    try:
        with suppress(ConnectionError):
            try:
                while line := await reader.readline():
                    await send(await _answer(methods, line))
            except ValueError:
                await send({"id": "", "ok": False, "error": "That frame is over 4 MiB."})
    finally:
        writer.close()


async def _answer(methods: Methods, line: bytes) -> dict[str, Any]:
    try:
        request = _Request.model_validate_json(line)
    except ValidationError as error:
        return {"id": "", "ok": False, "error": "; ".join(plain_errors(error))}
    try:
        return {"id": request.id, "ok": True, "payload": await methods.call(request.method, request.params)}
    except Refusal as refusal:
        return {"id": request.id, "ok": False, "error": str(refusal)}
    except Exception:
        log.exception("gateway.method_failed", method=request.method)
        return {"id": request.id, "ok": False, "error": "OpenArms failed at that. The cause is in its log."}
